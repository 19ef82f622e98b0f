// How alike two profiles are. Only body counts matter: a function's samples are their sum, with its
// inlinees'. Among flat contexts, each is a function.
#pragma once

#include "profile/profile.h"

enum side { BASE, TEST, SIDES };

struct sample_overlap {
    uint64_t samples[SIDES];
    uint64_t unique[SIDES];  // Samples of the entries that the other side does not have.
    uint64_t minima, maxima; // Over all entries, the sums of the smaller and of the larger count.
    double similarity;       // From 0 to 1.
};

struct set_overlap {
    uint64_t common, unique[SIDES];
};

struct function_overlap {
    struct context *test;
    bool in_base;
    uint64_t max_test_count;
    struct sample_overlap counts;
};

struct overlap {
    struct sample_overlap counts;
    struct set_overlap functions, hot_functions, hot_blocks;
    bool saturated;
    VEC(struct function_overlap) test_functions; // In order of name. The caller frees it.
};

// Fills a zeroed `overlap`. The profiles have the same layout, and MD5 names in both or neither;
// each gains the other's names. `hot` has the smallest count that is hot in each.
MUST_CHECK struct error *profile_overlap(struct profile *const profiles[SIDES],
                                         const uint64_t hot[SIDES], struct overlap *overlap);
