// Samples that the journal has not seen before, and their replay. They are set aside until there are
// many, because reading a recording drives all tables out of the cache: replayed as they come, they
// take twice as long.
#pragma once

#include "unwind/journal.h"
#include "unwind/repair.h"
#include "unwind/sampled_stack.h"

// What is done with a sample's stack.
struct stack_use {
    bool is_judged;    // A sample with a bad one is dropped, even without contexts.
    bool is_read;      // It gives the callers.
    bool is_exact;     // It needs no repair, and raises no doubt.
    bool is_from_dump; // It was walked by call-frame information.
    bool is_mended;
    bool is_missed; // There is none, though there should be.
};

// A sample in places. Its frames, leaf first, and then its edges follow it in their lists.
struct new_sample {
    struct digest callers;
    uint32_t frame_count, edge_count;
    struct stack_use stack;
};

struct new_samples {
    struct code code;
    struct journal *journal;
    struct stacks *stacks; // The journal's, or NULL without contexts.
    VEC(struct new_sample) samples;
    VEC(place) frames;
    VEC(struct edge) edges;
    struct stack_reader reader;
    struct repair repair;
};

// False if memory ran out. Either way it needs new_samples_deinit().
bool new_samples_init(struct new_samples *waiting, struct code code, struct journal *journal,
                      bool has_contexts);

// Takes the sample of the journal's newest path. One without branches is a hit at `hit`.
MUST_CHECK struct error *new_samples_add(struct new_samples *waiting, const struct sample *sample,
                                         struct loaded_code loaded, struct new_sample known,
                                         place hit);

// Writes the paths of all that wait.
MUST_CHECK struct error *new_samples_replay(struct new_samples *waiting);

void new_samples_deinit(struct new_samples *waiting);
