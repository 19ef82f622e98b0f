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

DEFINE_MAP(stack_map, struct stack_link, char)

// Zeroed, it holds no stacks.
struct stacks {
    struct stack_map links;
};

static inline size_t stacks_count(const struct stacks *stacks)
{
    return FIRST_STACK + stacks->links.count;
}

// `stack` must not be empty or lost.
static inline struct stack_link stacks_link(const struct stacks *stacks, stack_id stack)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a stack that has an id has a link.
    return stacks->links.items[stack - FIRST_STACK].key;
}

static inline bool stacks_top_is(const struct stacks *stacks, stack_id stack, place call)
{
    return stack >= FIRST_STACK && stacks_link(stacks, stack).top == call;
}

MUST_CHECK static inline struct error *stacks_push(struct stacks *stacks, stack_id *stack,
                                                   place call)
{
    struct stack_map_entry *entry =
        stack_map_put(&stacks->links, (struct stack_link){*stack, call});
    TRY_ALLOC(entry);
    *stack = FIRST_STACK + (stack_id)(entry - stacks->links.items);
    return NULL;
}
