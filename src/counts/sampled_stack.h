// From a sample's return addresses to the stack of calls that unwinding starts with.
#pragma once

#include "counts/stacks.h"
#include "counts/view.h"
#include "trace/trace.h"

struct sampled_stack {
    stack_id calls;
    bool cut; // A return address followed no call, so it and all outside it were left out.
};

struct leaf {
    bool external, in_prolog;
};

struct walked_frame {
    place returns_to;
    struct sampled_stack result; // Of this frame and those outside it.
};

// 128 bits of hash stand for a sample's return addresses and its view.
struct stack_digest {
    uint64_t low, high;
};

DEFINE_MAP(digest_map, struct stack_digest, struct sampled_stack)
DEFINE_MAP(return_map, struct stack_link, struct sampled_stack)
DEFINE_MAP(leaf_map, place, struct leaf)

// What earlier samples taught. Zeroed, it is empty.
struct stack_reader {
    struct digest_map whole_stacks;
    struct return_map returns; // By the stack outside a frame, and the place that it returns to.
    struct leaf_map leaves;
    VEC(struct walked_frame) recent; // The last sample's frames, outermost first.
};

MUST_CHECK struct error *stack_reader_leaf(struct stack_reader *reader, struct code code, place at,
                                           struct leaf *out);

// The sample must have a frame. Its leaf is left out of the result.
MUST_CHECK struct error *stack_reader_callers(struct stack_reader *reader, struct code code,
                                              struct stacks *stacks, const struct sample *sample,
                                              struct view view, struct sampled_stack *out);

static inline size_t stack_reader_size(const struct stack_reader *reader)
{
    return MAX(reader->whole_stacks.count, reader->returns.count);
}

// To be called when the stacks are numbered afresh.
void stack_reader_forget(struct stack_reader *reader);

void stack_reader_deinit(struct stack_reader *reader);
