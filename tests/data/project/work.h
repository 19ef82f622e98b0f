#pragma once

unsigned churn(unsigned seed, long rounds);
unsigned step(unsigned value);
