// From plain samples, which say where the time went, to an estimate of how often the code ran.
#pragma once

#include "binary/binary.h"
#include "counts/counts.h"

// Turns hits into the ranges and branches that branch samples would have given, under contexts of
// addresses. `out` starts zeroed; release it whether or not this succeeds.
MUST_CHECK struct error *estimate_counts(struct binary *binary, const struct counts *hits,
                                         unsigned threads, struct counts *out);
