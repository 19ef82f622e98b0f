// From a sample's return addresses to the stack of calls that unwinding starts with.
#pragma once

#include "unwind/digest.h"
#include "unwind/stacks.h"

struct sampled_stack {
    stack_id calls;
    bool cut; // A return address followed no call, so it and all outside it were left out.
};

enum leaf { LEAF_EXTERNAL, LEAF_IN_PROLOG, LEAF_IN_BODY };

struct walked_frame {
    place returns_to;
    struct sampled_stack result; // Of this frame and those outside it.
};

struct known_stack {
    struct digest digest;
    struct sampled_stack stack;
};

DEFINE_MAP(return_map, place, place)

DEFINE_MAP(leaf_map, place, uint8_t)

// What earlier samples taught.
struct stack_reader {
    struct code code;
    struct stacks *stacks;
    struct leaf_map leaves;
    struct known_stack *known;       // By digest; the newest in a slot wins.
    struct return_map returns;       // To the call before each, or EXTERNAL, or NOWHERE.
    VEC(struct walked_frame) recent; // The frames walked last, outermost first.
};

// False if memory ran out. Either way it needs stack_reader_deinit().
bool stack_reader_init(struct stack_reader *reader, struct code code, struct stacks *stacks);

// `at` is a place that loaded_place() gave.
enum leaf stack_reader_leaf(struct stack_reader *reader, place at);

// `returns_to` is innermost first, and `digest` stands for it.
MUST_CHECK struct error *stack_reader_callers(struct stack_reader *reader, const place *returns_to,
                                              size_t count, struct digest digest,
                                              struct sampled_stack *out);

// To be called when the stacks are numbered afresh.
void stack_reader_forget(struct stack_reader *reader);

void stack_reader_deinit(struct stack_reader *reader);
