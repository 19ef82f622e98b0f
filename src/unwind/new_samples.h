// Samples that the journal has not seen before, and their replay. They are set aside until there
// are many, because reading a recording drives all tables out of the cache: replayed as they come,
// they take twice as long.
#pragma once

#include "unwind/journal.h"
#include "unwind/placed_sample.h"
#include "unwind/repair.h"
#include "unwind/sampled_stack.h"

// Its frames, and then its edges, follow those of the sample before it in their lists.
struct new_sample {
    struct digest callers;
    struct placed_sample placed;
    uint32_t kept_edges; // Those that do not lie wholly outside.
    place newest;        // Where the newest entry went; NOWHERE for a hit.
};

struct new_samples {
    struct code code;
    struct journal *journal;
    struct stacks *stacks; // The journal's, or NULL without contexts.
    VEC(struct new_sample) samples;
    place_list frames;
    VEC(struct edge) edges;
    struct stack_reader reader;
    struct repair repair;
    struct digest_keys keys;
};

// False if memory ran out. Either way it needs new_samples_deinit().
bool new_samples_init(struct new_samples *waiting, struct code code, struct journal *journal,
                      bool has_contexts);

// Takes the sample of the journal's newest path.
MUST_CHECK struct error *new_samples_add(struct new_samples *waiting, struct placed_sample sample,
                                         const place *places);

// Writes the paths of all that wait.
MUST_CHECK struct error *new_samples_replay(struct new_samples *waiting);

void new_samples_deinit(struct new_samples *waiting);
