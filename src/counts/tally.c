#include "counts/tally.h"

static void note(uint64_t *number, bool happened, uint64_t amount)
{
    if (happened)
        *number = saturating_add(*number, amount);
}

static void account_for(struct code code, const struct step *step, const struct replayed *done,
                        struct account *account)
{
    struct edge branch = done->branch;
    note(&account->entries[ENTRY_USED], branch.from != EXTERNAL || branch.to != EXTERNAL,
         step->count);
    note(&account->ranges[done->range_fate], done->has_range, step->count);
    note(&account->doubts[DOUBT_UNMATCHED_CALL], done->unmatched_call, step->count);
    note(&account->doubts[DOUBT_UNMATCHED_RETURN], done->unmatched_return, step->count);
    enum doubt doubt;
    if (code_doubts_place(code, step->edge.from, &doubt) ||
        code_doubts_place(code, step->edge.to, &doubt))
        note(&account->doubts[doubt], true, step->count);
}

static struct error *tally_step(const struct step *step, struct stacks *stacks,
                                struct attribution *attribution, struct account *account)
{
    if (step->edge.to == NOWHERE)
        return attribute(attribution, step->state.stack, COUNT_HIT,
                         (struct edge){step->edge.from, step->edge.from}, step->count);
    struct replayed done;
    TRY(replay_entry(attribution->code, stacks, step->state, step->edge, &done));
    account_for(attribution->code, step, &done, account);
    if (done.has_range && done.range_fate == RANGE_USED)
        TRY(attribute(attribution, step->state.stack, COUNT_RANGE,
                      (struct edge){done.branch.to, step->state.resumed}, step->count));
    if (done.branch.to == EXTERNAL)
        return NULL;
    return attribute(attribution, done.next.stack, COUNT_BRANCH, done.branch, step->count);
}

// The slots of the steps, those of one stack together: neighbours then share most of their work.
static uint32_t *order_by_stack(const struct steps *steps, size_t stack_count)
{
    uint32_t *order = calloc(steps->count + stack_count + 1, sizeof *order);
    if (!order)
        return NULL;
    uint32_t *starts = order + steps->count;
    for (size_t slot = 0; slot <= steps->mask; slot++)
        if (steps->slots[slot].state.stack != FREE_STEP)
            starts[steps->slots[slot].state.stack + 1]++;
    for (size_t stack = 1; stack < stack_count; stack++)
        starts[stack] += starts[stack - 1];
    for (uint32_t slot = 0; slot <= steps->mask; slot++)
        if (steps->slots[slot].state.stack != FREE_STEP)
            order[starts[steps->slots[slot].state.stack]++] = slot;
    return order;
}

struct error *tally_steps(const struct steps *steps, struct stacks *stacks,
                          struct attribution *attribution, struct account *account)
{
    uint32_t *order = order_by_stack(steps, stacks ? stacks_count(stacks) : FIRST_STACK);
    TRY_ALLOC(order);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < steps->count; i++)
        error = tally_step(&steps->slots[order[i]], stacks, attribution, account);
    free(order);
    return error;
}
