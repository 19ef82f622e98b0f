#include "unwind/tally.h"

enum { PREFETCH_DISTANCE = 12 };

static void note(uint64_t *number, bool happened, uint64_t amount)
{
    *number = saturating_add(*number, happened ? amount : 0);
}

static void account_for(const struct step *step, const struct move *move, bool has_stacks,
                        struct account *account)
{
    struct edge branch = move->branch;
    note(&account->entries[ENTRY_USED], branch.from != EXTERNAL || branch.to != EXTERNAL,
         step->count);
    note(&account->ranges[move->range_fate], move->has_range, step->count);
    if (move->doubt != DOUBT_COUNT)
        note(&account->doubts[move->doubt], true, step->count);
    if (!has_stacks || step->next.stack < FIRST_STACK)
        return;
    note(&account->doubts[DOUBT_UNMATCHED_CALL],
         move->change == STACK_POPPED && branch.from != EXTERNAL &&
             step->next.stack == step->state.stack,
         step->count);
    note(&account->doubts[DOUBT_UNMATCHED_RETURN],
         move->change == STACK_PUSHED && move->pushed == NOWHERE, step->count);
}

static struct error *tally_step(const struct step *step, struct move_cache *moves,
                                struct attribution *attribution, struct account *account)
{
    if (step->edge.to == NOWHERE)
        return attribute(attribution, step->state.stack, COUNT_HIT,
                         (struct edge){step->edge.from, step->edge.from}, step->count);
    const struct move *move =
        replay_move(moves, attribution->code, step->state.resumed, step->edge);
    TRY_ALLOC(move);
    account_for(step, move, attribution->stacks, account);
    if (move->has_range && move->range_fate == RANGE_USED) {
        TRY(attribute(attribution, step->state.stack, COUNT_RANGE,
                      (struct edge){move->branch.to, step->state.resumed}, step->count));
        note(&account->doubts[DOUBT_UNDESCRIBED_CALLER], attribution->expanded.lacks_position,
             step->count);
    }
    if (move->branch.to == EXTERNAL)
        return NULL;
    return attribute(attribution, step->next.stack, COUNT_BRANCH, move->branch, step->count);
}

// A counting sort of the steps' slots by bin: the stack, or better the context if a stack has only
// one. Neighbours then share most of their work, and equal counts meet in the counts' short memory.
struct ordering {
    VEC(uint32_t) bins;   // By stack.
    VEC(uint32_t) starts; // By bin.
    VEC(uint32_t) slots;
};

static struct error *assign_bins(struct ordering *ordering, struct attribution *attribution)
{
    size_t count = attribution->stacks ? stacks_count(attribution->stacks) : FIRST_STACK;
    TRY_ALLOC(VEC_RESIZE(&ordering->bins, count));
    for (stack_id stack = FIRST_STACK; stack < count; stack++) {
        ordering->bins.items[stack] = stack;
        if (!attribution->pieces)
            TRY(attribution_context(attribution, stack, &ordering->bins.items[stack]));
    }
    TRY_ALLOC(
        VEC_RESIZE(&ordering->starts, MAX(count, attribution->counts->contexts.count + 1) + 1));
    return NULL;
}

static struct error *order_steps(struct ordering *ordering, const struct steps *steps)
{
    TRY_ALLOC(VEC_RESIZE(&ordering->slots, steps->count + PREFETCH_DISTANCE));
    const uint32_t *bins = ordering->bins.items;
    uint32_t *starts = ordering->starts.items;
    for (size_t slot = 0; slot <= steps->mask; slot++)
        if (steps->slots[slot].state.stack != FREE_STEP)
            starts[bins[steps->slots[slot].state.stack] + 1]++;
    for (size_t bin = 1; bin < ordering->starts.count; bin++)
        starts[bin] += starts[bin - 1];
    for (uint32_t slot = 0; slot <= steps->mask; slot++)
        if (steps->slots[slot].state.stack != FREE_STEP)
            ordering->slots.items[starts[bins[steps->slots[slot].state.stack]]++] = slot;
    return NULL;
}

struct error *tally_steps(const struct steps *steps, struct move_cache *moves,
                          struct attribution *attribution, struct account *account)
{
    struct ordering ordering = {0};
    struct error *error = assign_bins(&ordering, attribution);
    if (!error)
        error = order_steps(&ordering, steps);
    const uint32_t *slots = ordering.slots.items;
    for (size_t i = 0; !error && i < steps->count; i++) {
        __builtin_prefetch(&steps->slots[slots[i + PREFETCH_DISTANCE]]);
        error = tally_step(&steps->slots[slots[i]], moves, attribution, account);
    }
    VEC_FREE(&ordering.bins);
    VEC_FREE(&ordering.starts);
    VEC_FREE(&ordering.slots);
    return error;
}
