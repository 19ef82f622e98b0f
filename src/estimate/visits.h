// What the call stacks tell: which routines ran under which contexts, and who called them.
// All sums are integers, so the order of the contexts cannot show in them.
#pragma once

#include "estimate/graph.h"

// A routine under one context.
struct visit_key {
    uint32_t context, routine;
};

struct visit {
    uint64_t own, inclusive; // Samples in the routine, and those with its callees' as well.
    uint64_t entries;        // How often its callers' counts say that it is entered.
    double share;            // Of all the routine's work.
};

struct sighting {
    uint32_t visit, block;
};

// A call that the stacks show, or with `site` NONE, entries by jumps that they leave out.
struct call_key {
    uint32_t site, callee; // A block and a routine.
};

struct seen_call {
    struct call_key key;
    uint64_t own, inclusive; // Samples in the callee.
    double count;            // The estimate, if the call is indirect.
};

DEFINE_MAP(visit_map, struct visit_key, struct visit)
DEFINE_MAP(sighting_map, struct sighting, uint64_t)

// Zeroed, it is empty.
struct visits {
    struct visit_map all;
    struct sighting_map sightings; // Samples in a block, or beneath the call that ends it.
    VEC(struct seen_call) calls;   // By site, and then by callee.
    uint32_t *first_call;          // For each block and one more, an index in `calls`.
};

MUST_CHECK struct error *visits_collect(struct visits *visits, const struct graph *graph,
                                        const struct counts *hits);
void visits_deinit(struct visits *visits);
