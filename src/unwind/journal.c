#include "unwind/journal.h"

#define BYTES_OF(list) ((list).count * sizeof *(list).items)

// With its entries in maps and among the contexts.
enum { BYTES_FOR_STACK = 64 };

size_t journal_size(const struct journal *journal)
{
    return BYTES_OF(journal->paths) + BYTES_OF(journal->samples) + BYTES_OF(journal->steps) +
           BYTES_OF(journal->visits) + stacks_count(&journal->stacks) * BYTES_FOR_STACK;
}

static void account_for_path(struct account *account, const struct path *path, uint64_t samples)
{
    if (path->fate == SAMPLE_OUTSIDE) // That is all that no unwinder claims.
        return;
    accumulate(&account->samples[path->fate], samples);
    accumulate(&account->entries[ENTRY_IN_DROPPED_SAMPLE],
               saturating_multiply(samples, path->dropped_entries));
    for (unsigned doubts = path->doubts; doubts; doubts &= doubts - 1)
        accumulate(&account->doubts[__builtin_ctz(doubts)], samples);
    accumulate(&account->doubts[DOUBT_UNMATCHED_CALL],
               saturating_multiply(samples, path->unmatched_calls));
    accumulate(&account->doubts[DOUBT_UNMATCHED_RETURN],
               saturating_multiply(samples, path->unmatched_returns));
}

static void account_for_move(struct account *account, const struct move *move)
{
    if (move->branch.from != EXTERNAL || move->branch.to != EXTERNAL)
        accumulate(&account->entries[ENTRY_USED], move->count);
    if (move->has_range)
        accumulate(&account->ranges[move->range_fate], move->count);
    if (move->doubt != DOUBT_COUNT)
        accumulate(&account->doubts[move->doubt], move->count);
}

void journal_sum(struct journal *journal, bool has_hits)
{
    struct move_map_entry *moves = journal->moves.all.items;
    for (size_t i = 0, next = 0; i < journal->paths.count; i++) {
        struct path path = journal->paths.items[i];
        uint64_t samples = journal->samples.items[i].value;
        account_for_path(&journal->account, &path, samples);
        for (; next < path.end_step; next++)
            accumulate(&moves[move_of(journal->steps.items[next])].value.count, samples);
    }
    for (size_t i = 0; !has_hits && i < journal->moves.all.count; i++)
        account_for_move(&journal->account, &moves[i].value);
}

void journal_deinit(struct journal *journal)
{
    sample_map_deinit(&journal->samples);
    VEC_FREE(&journal->paths);
    VEC_FREE(&journal->steps);
    VEC_FREE(&journal->visits);
    moves_deinit(&journal->moves);
    stacks_deinit(&journal->stacks);
    address_contexts_deinit(&journal->contexts);
    *journal = (struct journal){0};
}
