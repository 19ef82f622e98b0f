// Call stacks as small numbers. A stack is the calls under the running function, just as they were
// sampled or replayed: recursion and external frames are still in it.
#pragma once

#include "base/map.h"
#include "unwind/code.h"

typedef uint32_t stack_id;

// Neither has any calls. The others are numbered after these, each after the stack under it.
enum {
    EMPTY_STACK,
    LOST_STACK, // The sample's branches stopped making sense, and older ones have no known callers.
    FIRST_STACK,
};

struct stack_link {
    stack_id rest;
    place top; // A call, EXTERNAL, or NOWHERE for a caller that is not known.
};

struct stack_node {
    struct stack_link link;
    stack_id first_above; // The first stack that was made of this one and a call, or EMPTY_STACK.
};

DEFINE_MAP(stack_map, struct stack_link, stack_id)

// Most stacks lead to one other at most, which is then found without the map and its two misses of
// the cache. That takes a quarter off the time to read GDB's recording. Zeroed, it holds no stacks.
struct stacks {
    VEC(struct stack_node) nodes;
    struct stack_map others;
};

static inline size_t stacks_count(const struct stacks *stacks)
{
    return FIRST_STACK + stacks->nodes.count;
}

// `stack` must not be empty or lost.
static inline struct stack_link stacks_link(const struct stacks *stacks, stack_id stack)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a stack that has an id has a link.
    return stacks->nodes.items[stack - FIRST_STACK].link;
}

static inline bool stacks_top_is(const struct stacks *stacks, stack_id stack, place call)
{
    return stack >= FIRST_STACK && stacks_link(stacks, stack).top == call;
}

static inline bool first_is_free_or(const struct stacks *stacks, stack_id stack, place call)
{
    stack_id first = stacks->nodes.items[stack - FIRST_STACK].first_above;
    return first == EMPTY_STACK || stacks_link(stacks, first).top == call;
}

MUST_CHECK static inline struct error *stacks_push(struct stacks *stacks, stack_id *stack,
                                                   place call)
{
    TRY_ALLOC(VEC_RESERVE(&stacks->nodes, stacks->nodes.count + 1));
    struct stack_link link = {*stack, call};
    struct stack_node *nodes = stacks->nodes.items;
    stack_id *above;
    if (*stack >= FIRST_STACK && first_is_free_or(stacks, *stack, call)) {
        above = &nodes[*stack - FIRST_STACK].first_above;
    } else {
        struct stack_map_entry *entry = stack_map_put(&stacks->others, link);
        TRY_ALLOC(entry);
        above = &entry->value;
    }
    if (*above == EMPTY_STACK) {
        *above = (stack_id)stacks_count(stacks);
        nodes[stacks->nodes.count++] = (struct stack_node){link, EMPTY_STACK};
    }
    *stack = *above;
    return NULL;
}

static inline void stacks_deinit(struct stacks *stacks)
{
    VEC_FREE(&stacks->nodes);
    stack_map_deinit(&stacks->others);
}
