// Numbers the sites of all journals in the order that counts keep, so that adding up a context
// needs only arrays, and sorting it compares only numbers.
#include "base/sort.h"
#include "unwind/tallying.h"

static inline int compare_sites(const void *left, const void *right)
{
    return count_key_order(left, right);
}

DEFINE_SORT(sort_sites, struct count_entry, compare_sites)

static bool add_site(struct share *share, uint64_t from, uint64_t to, enum count_kind kind,
                     uint32_t move)
{
    uint32_t half = move * HALVES + (kind == COUNT_BRANCH ? BRANCH_HALF : RANGE_HALF);
    return VEC_PUSH(&share->own_sites, (struct count_entry){{from, to, half, kind}, 0});
}

static bool add_halves(struct share *share, uint64_t start, uint32_t index)
{
    struct move_key key = share->journal->moves.all.items[index].key;
    const struct move *move = &share->journal->moves.all.items[index].value;
    if (key.edge.to == NOWHERE)
        return add_site(share, start + key.edge.from, start + key.edge.from, COUNT_HIT, index);
    if (move->branch.to == EXTERNAL)
        return true;
    uint64_t from = move->branch.from == EXTERNAL ? EXTERNAL_ADDRESS : start + move->branch.from;
    uint64_t to = start + move->branch.to;
    if (move->has_range && move->range_fate == RANGE_USED &&
        !add_site(share, to, start + key.resumed, COUNT_RANGE, index))
        return false;
    return add_site(share, from, to, COUNT_BRANCH, index);
}

struct error *list_own_sites(const struct tally_job *job, struct share *share)
{
    size_t moves = share->journal->moves.all.count;
    TRY_ALLOC(share->site_of_half = calloc(moves * HALVES + 1, sizeof *share->site_of_half));
    TRY_ALLOC(VEC_RESERVE(&share->own_sites, moves * HALVES));
    for (uint32_t i = 0; i < moves; i++)
        TRY_ALLOC(add_halves(share, binary_info(job->sum->binary)->code_start, i));
    sort_sites(share->own_sites.items, share->own_sites.count);
    return NULL;
}

// A branch from external code has no context: its caller is not known.
static struct error *number_halves(struct tallying *t, struct share *share)
{
    for (size_t half = 0; half < share->journal->moves.all.count * HALVES; half++)
        share->site_of_half[half] = (uint32_t)t->sites.count;
    uint32_t site = 0;
    for (size_t i = 0; i < share->own_sites.count; i++) {
        const struct count_key *key = &share->own_sites.items[i].key;
        const struct move *move = &share->journal->moves.all.items[key->context / HALVES].value;
        while (count_key_order(&t->sites.items[site].key, key))
            site++;
        accumulate(&t->sites.items[site].value, move->count);
        if (t->job->shape.has_contexts &&
            (key->kind != COUNT_BRANCH || move->branch.from != EXTERNAL))
            share->site_of_half[key->context] = site;
        else
            TRY_ALLOC(VEC_PUSH(&t->contextless, (struct site_sum){site, 0, move->count}));
    }
    return NULL;
}

static void drop_repeats(entry_list *sites)
{
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i++)
        if (!kept || count_key_order(&sites->items[kept - 1].key, &sites->items[i].key))
            sites->items[kept++] = sites->items[i];
    sites->count = kept;
}

// Merges from the back, where the room is.
static struct error *add_sites(entry_list *all, const entry_list *own)
{
    size_t known = all->count, waiting = own->count;
    TRY_ALLOC(VEC_RESERVE(all, known + waiting));
    all->count += waiting;
    while (waiting) {
        struct count_entry *last = &all->items[known + waiting - 1];
        bool is_known =
            known && compare_sites(&all->items[known - 1], &own->items[waiting - 1]) > 0;
        *last = is_known ? all->items[--known] : own->items[--waiting];
    }
    drop_repeats(all);
    return NULL;
}

struct error *join_sites(struct tallying *t)
{
    for (size_t i = 0; i < t->shares.count; i++)
        TRY(add_sites(&t->sites, &t->shares.items[i].own_sites));
    for (size_t i = 0; i < t->shares.count; i++) {
        TRY(number_halves(t, &t->shares.items[i]));
        VEC_FREE(&t->shares.items[i].own_sites);
    }
    return NULL;
}
