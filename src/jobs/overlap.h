// The job of measuring how alike two profile files are.
#pragma once

#include "format/format.h"
#include "profile/overlap.h"

struct overlap_options {
    const char *paths[SIDES];
    struct read_options read;
    struct threshold_options thresholds;
    bool summary_by_context;
};

struct compared_profiles {
    const char *paths[SIDES];
    struct profile *profiles[SIDES];
    struct overlap overlap; // It points into the profiles.
};

// Release `*out` whether or not this succeeds.
MUST_CHECK struct error *compare_profiles(const struct overlap_options *options,
                                          struct warnings *warnings, struct compared_profiles *out);

void compared_profiles_deinit(struct compared_profiles *compared);
