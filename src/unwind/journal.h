// What one thread has unwound of one binary, and not yet turned into counts. Each distinct sample
// is in it once, as a *path*: its moves in order, cut into *visits* wherever the stack changed.
//
// A move has two halves. Its range ran under the stack from before it was undone, and its branch
// counts under the stack from after. So a visit is a run of halves, which are numbered through the
// whole journal: 2N is the range of step N, and 2N + 1 is its branch.
#pragma once

#include "unwind/address_contexts.h"
#include "unwind/digest.h"
#include "unwind/moves.h"

enum { HALVES = 2, RANGE_HALF = 0, BRANCH_HALF = 1 };

// What each sample of a path adds to the account.
struct path {
    uint32_t end_step; // Its steps start where those of the path before it end.
    uint32_t unmatched_calls, unmatched_returns, dropped_entries;
    uint16_t doubts; // A bit for each.
    uint8_t fate;    // An enum sample_fate.
};

_Static_assert(DOUBT_COUNT <= 16, "a path has 16 bits for doubts");

// It ends where the next one starts.
struct stack_visit {
    stack_id stack;
    uint32_t path, first_half;
};

DEFINE_MAP(sample_map, struct digest, uint64_t)

// Zeroed, it is empty.
struct journal {
    struct sample_map samples; // How many took each path, in the paths' order.
    VEC(struct path) paths;
    VEC(step) steps;
    VEC(struct stack_visit) visits; // None without contexts.
    struct moves moves;
    struct stacks stacks;
    struct address_contexts contexts;
    struct account account; // Of what has no path, until the journal is tallied.
};

// About how many bytes it takes.
size_t journal_size(const struct journal *journal);

// Adds up how often each move was made, and completes the account.
void journal_sum(struct journal *journal, bool has_hits);

// Leaves it empty.
void journal_deinit(struct journal *journal);
