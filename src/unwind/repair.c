#include "unwind/repair.h"

// How many frames deeper than the open calls a stack may have gone during skid.
enum { MAX_SKID_FRAMES = 8, NO_FIT = INT32_MAX };

// Where the anchor runs in the sampled stack.
struct fit {
    stack_id callers;
    int32_t cost; // The frames that must have returned or been called since the newest branch.
};

static struct error *site_at(struct repair *repair, place at, struct site *out)
{
    TRY(call_sites_at(&repair->sites, repair->code, at, out));
    out->frame_linked |= repair->misses_no_caller;
    return NULL;
}

// Goes back to the first branch that makes no sense.
static struct error *find_open_calls(struct repair *repair, const changing_steps *changes)
{
    repair->open_calls.count = repair->closed_calls.count = 0;
    for (size_t i = 0; i < changes->count && changes->items[i].move->change != STACK_LOST; i++) {
        const struct move *move = changes->items[i].move;
        if (move->change == STACK_PUSHED)
            TRY_ALLOC(VEC_PUSH(&repair->closed_calls, move->pushed));
        else if (!repair->closed_calls.count)
            TRY_ALLOC(VEC_PUSH(&repair->open_calls, move->branch.from));
        else if (repair->closed_calls.items[--repair->closed_calls.count] != move->branch.from)
            break; // A longjmp or an exception left this call, and older ones need not be open.
    }
    return NULL;
}

// How many of the open calls, from the oldest on, are the last of the `depth` calls in `passed`.
static size_t count_agreeing(const struct repair *repair, const place *passed, size_t depth)
{
    size_t open = repair->open_calls.count, agreeing = 0;
    while (agreeing < MIN(open, depth) &&
           passed[depth - 1 - agreeing] == repair->open_calls.items[open - 1 - agreeing])
        agreeing++;
    return agreeing;
}

// External code is under every stack, though stacks leave it out.
static struct stack_link top_link(const struct repair *repair, stack_id stack)
{
    return stack == EMPTY_STACK ? (struct stack_link){EMPTY_STACK, EXTERNAL}
                                : stacks_link(repair->stacks, stack);
}

static struct error *top_site(struct repair *repair, stack_id stack, struct site *out)
{
    return site_at(repair, top_link(repair, stack).top, out);
}

// A frame is the anchor's if it is in that function, or if the call under it enters that function,
// which has then made a tail call or is the caller that the walk missed.
static struct error *find_anchor(struct repair *repair, uint32_t anchor, struct site leaf,
                                 stack_id stack, struct fit *best)
{
    enum { MAX_DEPTH = 64 };
    place passed[MAX_DEPTH];
    size_t open = repair->open_calls.count;
    *best = (struct fit){.cost = NO_FIT};
    uint32_t running = leaf.function;
    for (size_t depth = 0; best->cost; depth++) {
        struct site under;
        TRY(top_site(repair, stack, &under));
        if (running == anchor || under.callee == anchor) {
            int32_t cost = (int32_t)(open + depth - 2 * count_agreeing(repair, passed, depth));
            if (cost < best->cost)
                *best = (struct fit){stack, cost};
        }
        if ((stack == EMPTY_STACK && running == EXTERNAL_FUNCTION) ||
            depth == MIN(open + MAX_SKID_FRAMES, MAX_DEPTH))
            break;
        struct stack_link link = top_link(repair, stack);
        passed[depth] = link.top;
        stack = link.rest;
        running = under.function;
    }
    return NULL;
}

// Puts the call from one function to the other on the stack, if the code leaves only one choice.
static struct error *push_only_call(struct repair *repair, struct call_search search,
                                    stack_id *stack, enum repair_outcome *outcome)
{
    if (search.call != NOWHERE)
        return stacks_push(repair->stacks, stack, search.call);
    *stack = EMPTY_STACK;
    *outcome = REPAIR_CALLERS_LOST;
    return NULL;
}

// No branch shows how the leaf was called, so the code must: the call on top of the stack should
// lead to it.
static struct error *check_unlinked_leaf(struct repair *repair, struct site leaf, stack_id *stack,
                                         enum repair_outcome *outcome)
{
    struct site under;
    TRY(top_site(repair, *stack, &under));
    if (under.callee == leaf.function || leaf.function >= UNKNOWN_FUNCTION)
        return NULL;
    struct call_search search;
    TRY(call_sites_search(&repair->sites, repair->code,
                          (struct call_pair){under.callee, leaf.function}, &search));
    if (!search.needs_frame)
        return NULL;
    *outcome = REPAIR_MISSING_CALLER;
    return push_only_call(repair, search, stack, outcome);
}

// The anchor is nowhere in the stack, so it has returned to the leaf since.
static struct error *undo_return(struct repair *repair, struct site leaf, uint32_t anchor,
                                 stack_id *stack, enum repair_outcome *outcome)
{
    if (!leaf.frame_linked)
        TRY(check_unlinked_leaf(repair, leaf, stack, outcome));
    struct call_search search;
    TRY(call_sites_search(&repair->sites, repair->code, (struct call_pair){leaf.function, anchor},
                          &search));
    *outcome = REPAIR_SKID;
    return push_only_call(repair, search, stack, outcome);
}

// Replaces `*stack` with the anchor's callers.
static struct error *find_callers(struct repair *repair, struct site leaf, struct site newest,
                                  stack_id *stack, enum repair_outcome *outcome)
{
    size_t open = repair->open_calls.count;
    struct site anchor = newest;
    if (open)
        TRY(site_at(repair, VEC_LAST(&repair->open_calls), &anchor));
    struct fit fit;
    TRY(find_anchor(repair, anchor.function, leaf, *stack, &fit));

    bool in_step = leaf.function == newest.function;
    bool may_miss_caller = in_step && !leaf.frame_linked;
    if (open == 1 && may_miss_caller && fit.cost > 1)
        fit = (struct fit){*stack, 1}; // The anchor is the missing caller, called by pointer.
    if (fit.cost == NO_FIT)
        return undo_return(repair, leaf, anchor.function, stack, outcome);

    bool anchor_is_leaf = fit.callers == *stack && anchor.function == leaf.function;
    *stack = fit.callers;
    if (fit.cost || !in_step)
        *outcome = may_miss_caller && fit.cost == 1 ? REPAIR_MISSING_CALLER : REPAIR_SKID;
    if (anchor_is_leaf && !leaf.frame_linked && !(open && in_step))
        return check_unlinked_leaf(repair, leaf, stack, outcome);
    return NULL;
}

struct error *repair_stack(struct repair *repair, place leaf_at, place newest_at,
                           const changing_steps *changes, stack_id *stack,
                           enum repair_outcome *outcome)
{
    *outcome = REPAIR_NOT_NEEDED;
    struct site leaf, newest;
    TRY(site_at(repair, leaf_at, &leaf));
    TRY(site_at(repair, newest_at, &newest));
    TRY(find_open_calls(repair, changes));
    TRY(find_callers(repair, leaf, newest, stack, outcome));
    for (size_t i = repair->open_calls.count; i--;)
        if (repair->open_calls.items[i] != EXTERNAL || *stack != EMPTY_STACK)
            TRY(stacks_push(repair->stacks, stack, repair->open_calls.items[i]));
    return NULL;
}

struct error *repair_plain_stack(struct repair *repair, place leaf, stack_id *stack,
                                 enum repair_outcome *outcome)
{
    *outcome = REPAIR_NOT_NEEDED;
    struct site site;
    TRY(site_at(repair, leaf, &site));
    return site.frame_linked ? NULL : check_unlinked_leaf(repair, site, stack, outcome);
}

void repair_deinit(struct repair *repair)
{
    call_sites_deinit(&repair->sites);
    VEC_FREE(&repair->open_calls);
    VEC_FREE(&repair->closed_calls);
}
