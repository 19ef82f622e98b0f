// Joins the journals' contexts into one tree, and sorts each journal's visits by it. A context is
// numbered after the one that it extends, so sweeps up and down the numbers do for walks.
#include "unwind/tallying.h"

#include "base/pages.h"

// The first journal's contexts become the common ones as they are.
static struct error *join_table(struct tallying *t, struct share *share)
{
    struct stacks *own = &share->journal->contexts.table;
    size_t count = stacks_count(own);
    TRY_ALLOC(share->joined = calloc(count, sizeof *share->joined));
    if (share == t->shares.items) {
        for (stack_id context = FIRST_STACK; context < count; context++)
            share->joined[context] = context;
        t->contexts = *own;
        *own = (struct stacks){0};
        return NULL;
    }
    for (stack_id context = FIRST_STACK; context < count; context++) {
        struct stack_link link = stacks_link(own, context);
        share->joined[context] = share->joined[link.rest];
        TRY(stacks_push(&t->contexts, &share->joined[context], link.top));
    }
    stacks_deinit(own);
    return NULL;
}

static struct error *rank_contexts(struct tallying *t)
{
    size_t count = stacks_count(&t->contexts);
    TRY_ALLOC(t->ranks = calloc(count, sizeof *t->ranks));
    // First how many extend each context, and then the last rank given out under it.
    uint32_t *below = zeroed_table(count, sizeof *below);
    TRY_ALLOC(below);
    for (stack_id context = (stack_id)count; --context >= FIRST_STACK;)
        below[stacks_link(&t->contexts, context).rest] += 1 + below[context];
    below[EMPTY_STACK] = 0;
    for (stack_id context = FIRST_STACK; context < count; context++) {
        uint32_t *last = &below[stacks_link(&t->contexts, context).rest];
        t->ranks[context] = *last + 1;
        *last += 1 + below[context];
        below[context] = t->ranks[context];
    }
    free(below);
    return NULL;
}

struct error *join_contexts(struct tallying *t)
{
    for (size_t i = 0; i < t->shares.count; i++)
        TRY(join_table(t, &t->shares.items[i]));
    TRY_ALLOC(t->numbers = zeroed_table(stacks_count(&t->contexts), sizeof *t->numbers));
    return rank_contexts(t);
}

// A counting sort. Each visit's stack is replaced by its rank.
struct error *order_visits(const struct tallying *t, struct share *share)
{
    struct journal *journal = share->journal;
    size_t ranks = stacks_count(&t->contexts);
    TRY_ALLOC(share->starts = zeroed_table(ranks + 2, sizeof *share->starts));
    TRY_ALLOC(share->order = calloc(journal->visits.count + VISITS_AHEAD, sizeof *share->order));
    TRY_ALLOC(VEC_RESERVE(&journal->visits, journal->visits.count + 1));
    struct stack_visit *visits = journal->visits.items;
    visits[journal->visits.count].first_half = (uint32_t)journal->steps.count * HALVES;
    for (size_t i = 0; i < journal->visits.count; i++) {
        stack_id context = journal->contexts.by_stack.items[visits[i].stack].context;
        visits[i].stack = t->ranks[share->joined[context]];
        share->starts[visits[i].stack + 2]++;
    }
    for (size_t rank = 2; rank < ranks + 2; rank++)
        share->starts[rank] += share->starts[rank - 1];
    for (uint32_t i = 0; i < journal->visits.count; i++)
        share->order[share->starts[visits[i].stack + 1]++] = i;
    address_contexts_deinit(&journal->contexts);
    return NULL;
}

struct error *keep_counted_contexts(struct tallying *t)
{
    size_t count = stacks_count(&t->contexts);
    uint32_t *numbers = t->numbers, kept = 0;
    for (stack_id context = (stack_id)count; --context >= FIRST_STACK;)
        numbers[t->ranks[stacks_link(&t->contexts, context).rest]] |= numbers[t->ranks[context]];
    numbers[0] = EMPTY_CONTEXT;
    for (size_t rank = 1; rank < count; rank++)
        numbers[rank] = numbers[rank] ? ++kept : 0;

    struct context_map *contexts = &t->counts.contexts;
    TRY_ALLOC(VEC_RESERVE(contexts, kept));
    contexts->count = kept;
    uint64_t start = binary_info(t->job->sum->binary)->code_start;
    for (stack_id context = FIRST_STACK; context < count; context++) {
        struct stack_link link = stacks_link(&t->contexts, context);
        if (numbers[t->ranks[context]])
            contexts->items[numbers[t->ranks[context]] - 1] = (struct context_map_entry){
                .key = {{.address = start + link.top}, numbers[t->ranks[link.rest]]}};
    }
    return NULL;
}
