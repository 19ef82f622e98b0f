// All that happens to a generated profile before it is written: the pre-inliner, merging and
// trimming of cold profiles, nesting, and the removal of functions whose names are not unique.
#pragma once

#include "profile/call_reach.h"
#include "profile/owed_zeros.h"
#include "profile/sizes.h"
#include "profile/summary.h"

struct preinline_options {
    bool use_code_sizes;          // --use-context-cost-for-preinliner
    bool replay;                  // --csspgo-replay-preinline
    bool sort_cycles;             // --sort-profiled-scc-member
    int32_t was_inlined_factor;   // --csspgo-preinliner-multiplier-for-previous-inlining
    int32_t hot_size, cold_size;  // --sample-profile-hot-inline-threshold, -cold-inline-threshold
    int32_t growth_limit;         // --sample-profile-inline-growth-limit
    int32_t min_limit, max_limit; // --sample-profile-inline-limit-min, -max
};

struct refine_options {
    struct threshold_options thresholds;
    bool preinline; // --csspgo-preinliner
    struct preinline_options preinliner;
    bool has_merge_cold;      // If not, cold contexts are merged unless the pre-inliner runs.
    bool merge_cold;          // --csprof-merge-cold-context
    uint32_t cold_depth;      // --csprof-max-cold-context-depth
    bool trim_cold;           // --trim-cold-profile
    bool nest;                // --gen-cs-nested-profile
    bool merged_bases;        // --generate-merged-base-profiles
    bool mark_all_preinlined; // --mark-all-context-preinlined
    uint32_t density_cutoff;  // --profile-density-cutoff-hot
    bool precise;             // Lose no counts where llvm-profgen does.
    unsigned threads;
};

#define REFINE_DEFAULTS                        \
    {.thresholds = THRESHOLD_DEFAULTS,         \
     .preinline = true,                        \
     .preinliner = {.use_code_sizes = true,    \
                    .sort_cycles = true,       \
                    .was_inlined_factor = 100, \
                    .hot_size = 1500,          \
                    .growth_limit = 12,        \
                    .min_limit = 100,          \
                    .max_limit = 50000},       \
     .cold_depth = 1,                          \
     .nest = true,                             \
     .density_cutoff = 990000,                 \
     .threads = 1}

// What the binary tells of the profile's functions.
struct code_facts {
    struct code_sizes sizes;
    struct owed_zeros zeros;  // Only where the sizes are needed, and then at will.
    struct reach_map reaches; // Needed only for a precise profile.
};

struct refinement {
    double density;
    uint64_t dropped_samples; // By the pre-inliner, unless the profile is precise.
};

// Whether profile_refine() will look at the table of sizes, which may otherwise be empty.
static inline bool refine_needs_sizes(const struct profile *profile,
                                      const struct refine_options *options)
{
    return profile->flat_contexts && options->preinline && options->preinliner.use_code_sizes;
}

// The samples per body entry of the sparsest among the densest functions that hold `cutoff`
// millionths of all samples.
MUST_CHECK struct error *profile_density(const struct profile *profile, uint32_t cutoff,
                                         double *density);

// The same for a profile that was read from a file. It first loses the counts that it holds twice,
// which would make it seem denser than gen found it.
MUST_CHECK struct error *profile_density_without_copies(struct profile *profile, double *density);

// After a failure the profile is fit only to be destroyed.
MUST_CHECK struct error *profile_refine(struct profile *profile,
                                        const struct refine_options *options,
                                        const struct code_facts *code, struct refinement *out);
