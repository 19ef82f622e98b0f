// The table that makes unwinding cost one look-up for each branch entry. A recording has millions
// of entries but few distinct steps, a step being one entry undone from one state. The table
// remembers where each step leads and how often it was taken; what it counts is worked out later,
// once.
#pragma once

#include "unwind/replay.h"

// Half a cache line.
struct step {
    struct replay_state state; // A free slot has FREE_STEP for its stack.
    struct edge edge;          // A sample without branches goes from its address to NOWHERE.
    struct replay_state next;
    uint64_t count;
};

#define FREE_STEP UINT32_MAX

// Open addressing with linear probing.
struct steps {
    struct step *slots;
    size_t mask, count;
    unsigned shift; // Leaves as many top bits of a hash as the mask has.
};

// False if memory ran out.
bool steps_init(struct steps *steps);
void steps_clear(struct steps *steps);
void steps_deinit(struct steps *steps);

static inline uint64_t steps_word(const void *pair)
{
    uint64_t word;
    memcpy(&word, pair, sizeof word);
    return word;
}

// The slot where a step is looked for first.
static inline size_t steps_home(const struct steps *steps, struct replay_state state,
                                struct edge edge)
{
    uint64_t mixed = steps_word(&state) * 0x9e3779b97f4a7c15 ^ steps_word(&edge);
    return (size_t)(mixed * 0xbf58476d1ce4e5b9 >> steps->shift);
}

static inline bool step_is(const struct step *step, struct replay_state state, struct edge edge)
{
    return !((steps_word(&step->state) ^ steps_word(&state)) |
             (steps_word(&step->edge) ^ steps_word(&edge)));
}

// NULL if the step is new. A frequent step moves to its home slot, so that callers
// may look there first. Steps stay in place until the next call of this or steps_add().
struct step *steps_find(struct steps *steps, struct replay_state state, struct edge edge);

// NULL if memory ran out.
struct step *steps_add(struct steps *steps, struct step step);
