// From stacks to contexts of addresses, which have no external frames and no recursion. A context
// is a stack too, in a table of its own.
#pragma once

#include "counts/frames.h"
#include "unwind/stacks.h"

struct address_context {
    uint64_t calls[2]; // A Bloom filter of the stack's calls.
    stack_id context;
    bool is_first_call; // The call on top is known not to be further down.
};

// Zeroed, it knows no stack.
struct address_contexts {
    struct stacks table;
    VEC(struct address_context) by_stack;
};

// Finds the contexts of the stacks that have come since the last call.
MUST_CHECK struct error *address_contexts_update(struct address_contexts *contexts,
                                                 const struct stacks *stacks,
                                                 struct context_limits limits);

void address_contexts_deinit(struct address_contexts *contexts);
