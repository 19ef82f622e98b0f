// Comparing two profiles, and reporting it in the words and columns of llvm-profdata.
#pragma once

#include "format/format.h"

struct overlap_options {
    const char *base_path, *test_path, *output;
    struct read_options read;
    struct threshold_options thresholds;
    bool summary_by_context;

    // A function of the test profile gets a row if any of these says so.
    uint64_t value_cutoff;      // Its largest count is at least this.
    uint64_t similarity_cutoff; // It is in both, and less similar than this many millionths.
    const char *name_part;      // It is in both, and its name or context contains this.
};

MUST_CHECK struct error *compare_profiles(const struct overlap_options *options,
                                          struct warnings *warnings);
