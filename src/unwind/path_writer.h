// Unwinds a sample that the journal has not seen before, and writes its path.
#pragma once

#include "unwind/journal.h"
#include "unwind/placed_sample.h"
#include "unwind/repair.h"
#include "unwind/sampled_stack.h"

struct path_writer {
    struct code code;
    struct journal *journal;
    struct stacks *stacks; // The journal's, or NULL without contexts.
    struct stack_reader reader;
    struct repair repair;
    changing_steps changes; // Of the sample at hand.
    struct digest_keys keys;
};

// False if memory ran out. Either way it needs path_writer_deinit().
bool path_writer_init(struct path_writer *writer, struct code code, struct journal *journal,
                      bool has_contexts);

// This may change the sample's places.
MUST_CHECK struct error *path_writer_add(struct path_writer *writer, struct placed_sample sample,
                                         place *places);

void path_writer_deinit(struct path_writer *writer);
