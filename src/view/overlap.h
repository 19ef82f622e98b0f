// How alike two profiles are, in the words and columns of llvm-profdata.
#pragma once

#include "base/output.h"
#include "jobs/overlap.h"

// A function of the test profile gets a row if any of these says so.
struct overlap_rows {
    uint64_t value_cutoff;      // Its largest count is at least this.
    uint64_t similarity_cutoff; // It is in both, and less similar than this many millionths.
    const char *name_part;      // It is in both, and its name or context contains this.
};

MUST_CHECK struct error *write_overlap(const struct compared_profiles *compared,
                                       const struct overlap_rows *wanted, struct output *out);
