// Whether a recording has enough samples, judged from the samples themselves. Bursts are dealt into
// two halves. Chance alone makes those differ, and the whole is then off by half as much; that
// error falls with the square root of the time.
#pragma once

#include "burst/output.h"

enum { SUFFICIENCY_SLOTS = 1 << 14 };

// A zeroed one is empty.
struct sufficiency {
    uint64_t bursts;
    uint64_t totals[2], counts[SUFFICIENCY_SLOTS][2]; // By a hash of the branch.
};

void sufficiency_add(struct sufficiency *sufficiency, const struct burst_output *burst);

// How many times as long the recording should be: at most 1 if it is enough. 0 if it is empty.
double sufficiency_factor(const struct sufficiency *sufficiency);
