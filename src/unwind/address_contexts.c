// No repeat can include a call that is on the stack only once, so the calls above such a *barrier*
// are shortened by themselves, and extend its context. Most stacks have a barrier on top, and the
// others mostly have one a few calls down.
#include "unwind/address_contexts.h"

static uint64_t filter_bit(place call, size_t word)
{
    return UINT64_C(1) << (hash_mix(0, call) >> 6 * word) % 64;
}

static bool may_hold(const uint64_t filter[2], place call)
{
    return filter[0] & filter_bit(call, 0) && filter[1] & filter_bit(call, 1);
}

static void add_to_filter(uint64_t filter[2], place call)
{
    filter[0] |= filter_bit(call, 0);
    filter[1] |= filter_bit(call, 1);
}

// The compiler cannot see through external code, so a context starts after the last such frame.
static bool has_callers(const struct stacks *stacks, stack_id stack)
{
    return stack >= FIRST_STACK && !stacks_top_is(stacks, stack, EXTERNAL);
}

struct shortening {
    struct address_contexts *contexts;
    const struct stacks *stacks;
    struct context_limits limits;
    frame_list calls;
};

// Lists the calls above the highest barrier, and leaves `*stack` at that. A limit on the callers
// cuts from below, and so respects no barrier.
static struct error *list_above_barrier(struct shortening *s, stack_id *stack)
{
    uint64_t above[2] = {0};
    s->calls.count = 0;
    while (has_callers(s->stacks, *stack)) {
        struct stack_link link = stacks_link(s->stacks, *stack);
        if (s->contexts->by_stack.items[*stack].is_first_call && !may_hold(above, link.top))
            break;
        add_to_filter(above, link.top);
        if (link.top != NOWHERE)
            TRY_ALLOC(VEC_PUSH(&s->calls, (struct frame){.address = link.top}));
        *stack = link.rest;
    }
    frames_reverse(&s->calls);
    return NULL;
}

static struct error *find_context(struct shortening *s, stack_id stack)
{
    struct address_context *all = s->contexts->by_stack.items, *found = &all[stack];
    struct stack_link link = stacks_link(s->stacks, stack);
    *found = all[link.rest];
    found->is_first_call = false;
    if (link.top == NOWHERE)
        return NULL;
    bool is_first_call = !s->limits.longest_repeat || !may_hold(found->calls, link.top);
    add_to_filter(found->calls, link.top);
    if (is_first_call && s->limits.callers < 0) {
        found->is_first_call = true;
        return stacks_push(&s->contexts->table, &found->context, link.top);
    }
    TRY(list_above_barrier(s, &stack));
    frames_shorten(&s->calls, s->limits);
    found->context = all[stack].context;
    for (size_t i = 0; i < s->calls.count; i++)
        TRY(stacks_push(&s->contexts->table, &found->context, (place)s->calls.items[i].address));
    return NULL;
}

struct error *address_contexts_update(struct address_contexts *contexts,
                                      const struct stacks *stacks, struct context_limits limits)
{
    stack_id stack = (stack_id)contexts->by_stack.count;
    TRY_ALLOC(VEC_RESIZE(&contexts->by_stack, stacks_count(stacks)));
    struct shortening shortening = {contexts, stacks, limits, {0}};
    struct error *error = NULL;
    for (; !error && stack < contexts->by_stack.count; stack++)
        if (has_callers(stacks, stack))
            error = find_context(&shortening, stack);
    VEC_FREE(&shortening.calls);
    return error;
}

void address_contexts_deinit(struct address_contexts *contexts)
{
    stacks_deinit(&contexts->table);
    VEC_FREE(&contexts->by_stack);
}
