// From the steps that were taken to counts: each step is a range and a branch, or a hit.
#pragma once

#include "unwind/attribution.h"
#include "unwind/steps.h"

MUST_CHECK struct error *tally_steps(const struct steps *steps, struct move_cache *moves,
                                     struct attribution *attribution, struct account *account);
