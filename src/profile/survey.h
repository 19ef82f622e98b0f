// What the pre-inliner needs to know of the whole trie before its first choice.
#pragma once

#include "profile/call_graph.h"
#include "profile/summary.h"

// Zeroed, it is empty.
struct survey {
    struct call_graph graph;
    // The contexts that have samples, by name id. A function's are breadth first, and siblings are
    // in the order of WALK_BY_HASH.
    VEC(struct context *) by_function;
    VEC(size_t) function_ends; // Where each name's part of that ends.
    uint64_t samples;          // Modulo 2^64.
    struct summary summary;    // Of the sums by function.
};

// How often a context was entered from its parent.
uint64_t call_count(const struct context *callee);

MUST_CHECK struct error *survey_trie(struct survey *survey, struct profile *profile,
                                     unsigned threads);

void survey_deinit(struct survey *survey);
