// What the stages of a tally share. tally.c lists them.
#pragma once

#include "unwind/tally.h"

// One journal's part. A *site* is a range, a branch or a hit, whatever its context. A context's
// *rank* is its place in a depth-first walk of all the journals' contexts.
struct share {
    struct journal *journal;
    entry_list own_sites;   // Sorted. In place of a context, each has the index of its half.
    uint32_t *site_of_half; // By HALVES * move + half.
    uint64_t *weights;      // By path.
    stack_id *joined;       // For each of its contexts, the one among all.
    uint32_t *starts;       // By rank, and one more: where its visits start in `order`.
    uint32_t *order;
};

struct site_sum {
    uint32_t site, rank;
    uint64_t value;
};

// Neighbouring contexts, which one task adds up.
struct rank_slice {
    uint32_t first_rank, end_rank;
    VEC(struct site_sum) sums; // By rank, and then by site.
    size_t first_entry;
    bool saturated;
};

// A thread's sums for the context at hand.
struct scratch {
    uint64_t *sums;   // By site.
    uint32_t *stamps; // By site: the last rank that had it, plus one.
    uint32_t *met;    // The sites of this rank.
};

struct tallying {
    const struct tally_job *job;
    unsigned threads;
    VEC(struct share) shares;
    entry_list sites;                 // Sorted. Their count stands for a half that counts nothing.
    VEC(struct site_sum) contextless; // What counts under the empty context, whatever the stack.
    struct stacks contexts;
    uint32_t *ranks;   // By context.
    uint32_t *numbers; // By rank: whether it has counts, and later its number among the counts.
    VEC(struct rank_slice) slices;
    VEC(struct scratch) scratches;
    struct counts counts;
};

// Sites (tally_sites.c)

MUST_CHECK struct error *list_own_sites(const struct tally_job *job, struct share *share);
MUST_CHECK struct error *join_sites(struct tallying *t);

// Contexts (tally_contexts.c)

MUST_CHECK struct error *join_contexts(struct tallying *t);
MUST_CHECK struct error *order_visits(const struct tallying *t, struct share *share);

// Numbers the contexts that lead to a count, and puts them among the counts.
MUST_CHECK struct error *keep_counted_contexts(struct tallying *t);

// Visits are fetched this far ahead, so `order` has as many more.
enum { VISITS_AHEAD = 16 };
