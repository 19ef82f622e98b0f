// How many samples an instruction draws each time that it runs, with an average one drawing 1.
#pragma once

#include "estimate/graph.h"

double cost_at(const struct graph *graph, uint32_t step);
