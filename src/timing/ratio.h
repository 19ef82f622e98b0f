// How many times as fast one thing is as another, from paired measurements.
#pragma once

#include "base/error.h"

#include <stddef.h>

struct ratio {
    double value, low, high; // The interval is for 95%. With under six pairs, it is their range.
    size_t pairs;            // 0 if nothing was measured.
};

// `logs` has the logarithm of each pair's ratio, and at least one. The value is Hodges and
// Lehmann's, and the interval is that of Wilcoxon's signed ranks. So a few runs that the machine
// held up count for little, and nothing is assumed of the noise but that it falls on both sides
// alike.
MUST_CHECK struct error *ratio_of_pairs(const double *logs, size_t count, struct ratio *out);
