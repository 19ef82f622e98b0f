// The distribution of a profile's body counts, from which "hot" and "cold" are defined.
#pragma once

#include "profile/profile.h"

enum { SUMMARY_CUTOFFS = 16, CUTOFF_SCALE = 1000000, LARGEST_CUTOFF = 999999 };

// The `counts` largest counts, of which the smallest is `min_count`, hold `cutoff` millionths of
// the sum of all.
struct summary_entry {
    uint32_t cutoff;
    uint64_t min_count, counts;
};

struct summary {
    uint64_t sum, max_count, max_head, counts, functions;
    struct summary_entry entries[SUMMARY_CUTOFFS];
    bool saturated; // `sum` was cut to the largest count.
};

// Flat contexts summed by their leaf function, as top-level profiles that borrow the names.
struct leaf_sums {
    struct profile profile;
    struct context **by_id;
};

// Both return false if memory ran out. The sums start zeroed, and are read after profile_settle().
bool leaf_sums_init(struct leaf_sums *sums, const struct names *names);
bool leaf_sums_add(struct leaf_sums *sums, const struct context *context);
void leaf_sums_deinit(struct leaf_sums *sums);

// With `by_function`, which is the rule, flat contexts are first summed by their leaf function.
MUST_CHECK struct error *profile_summarize(const struct profile *profile, bool by_function,
                                           struct summary *summary);

// The smallest count of the first entry at or above `cutoff`, which is at most LARGEST_CUTOFF.
uint64_t summary_count_at(const struct summary *summary, uint32_t cutoff);

struct threshold_options {
    uint32_t hot_cutoff, cold_cutoff; // --profile-summary-cutoff-hot, -cold
    bool has_hot_count, has_cold_count;
    uint64_t hot_count, cold_count; // --profile-summary-hot-count, -cold-count
};

#define THRESHOLD_DEFAULTS {.hot_cutoff = 990000, .cold_cutoff = 999999}

struct thresholds {
    uint64_t hot, cold;
    uint64_t top; // The smallest of the counts that hold the hottest tenth.
};

// Fails if a cutoff is above LARGEST_CUTOFF.
MUST_CHECK struct error *summary_thresholds(const struct summary *summary,
                                            const struct threshold_options *options,
                                            struct thresholds *thresholds);

// The same from the summary of a profile.
MUST_CHECK struct error *profile_thresholds(const struct profile *profile, bool by_function,
                                            const struct threshold_options *options,
                                            struct thresholds *thresholds);
