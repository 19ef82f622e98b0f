// Making a profile smaller by giving up what is cold.
#pragma once

#include "profile/profile.h"

struct trim_options {
    uint64_t threshold; // A profile is cold if its total is lower.
    bool merge;         // Sum cold contexts by their innermost `depth` frames.
    uint32_t depth;
    bool trim;           // Drop what is cold, after any merging.
    bool top_level_only; // Without `merge`: keep every context of more than one frame.
};

// Of a nested profile, only top-level profiles are dropped, and `merge` must be off.
MUST_CHECK struct error *profile_trim_cold(struct profile *profile,
                                           const struct trim_options *options);
