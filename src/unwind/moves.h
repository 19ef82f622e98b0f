// Numbers the moves, and finds those of a sample's entries.
#pragma once

#include "unwind/replay.h"

// The most entries that are looked up together.
enum { MOVES_AT_ONCE = 32 };

// A move's number times two, plus one if it changes the stack.
typedef uint32_t step;

static inline uint32_t move_of(step taken)
{
    return taken / 2;
}

static inline bool changes_stack(step taken)
{
    return taken % 2;
}

// A step that changes the stack. It lasts until the next move is found.
struct changing_step {
    const struct move *move;
    uint32_t index; // Among the journal's steps.
};

typedef VEC(struct changing_step) changing_steps; // Newest first.

DEFINE_MAP(move_map, struct move_key, struct move)

struct recent_move {
    struct edge edge;
    place resumed;
    step after; // One more than the step, so that an empty slot has 0.
};

// Zeroed, it is empty.
struct moves {
    struct move_map all;
    VEC(struct recent_move) recent; // By hash; the newest in a slot wins.
};

// Fills in a step for each edge. `*resumed` is as in a move's key, before them and after.
MUST_CHECK struct error *moves_find(struct moves *moves, struct code code, struct edge_list edges,
                                    place *resumed, step *steps);

void moves_deinit(struct moves *moves);
