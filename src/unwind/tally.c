// A table of counts by context and address would miss the cache at every addition, and each thread
// would have its own copy of most of it. So the visits are sorted by context instead, and each
// context is added up once, in a small array, from all the journals:
//
//     for each journal    sum its moves, and find its stacks' contexts and its sites
//     side by side        number the sites of all; join and rank the contexts of all
//     for each journal    sort its visits by rank
//     for each slice      add up its contexts
//     for each slice      write its counts, which come out sorted
#include "unwind/tallying.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "unwind/attribution.h"

enum { SLICES = 256, SMALLEST_SLICE = 1 << 12 };

struct error *tally_update_contexts(const struct tally_job *job, struct journal *journal)
{
    struct context_limits limits = job->rules->limits;
    int32_t callers = job->rules->address_callers;
    if (callers >= 0 && (limits.callers < 0 || callers < limits.callers))
        limits.callers = callers;
    if (tally_is_by_source(job))
        limits = (struct context_limits){0, NO_LIMIT};
    return address_contexts_update(&journal->contexts, &journal->stacks, limits);
}

// All that is still needed of the paths is how many samples took each.
static struct error *keep_only_weights(struct share *share)
{
    struct journal *journal = share->journal;
    VEC_FREE(&journal->paths);
    TRY_ALLOC(share->weights = malloc((journal->samples.count + 1) * sizeof *share->weights));
    for (size_t i = 0; i < journal->samples.count; i++)
        share->weights[i] = journal->samples.items[i].value;
    sample_map_deinit(&journal->samples);
    return NULL;
}

static struct error *prepare_share(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct tallying *t = context;
    struct share *share = &t->shares.items[index];
    journal_sum(share->journal, t->job->shape.has_hits);
    TRY(keep_only_weights(share));
    TRY(tally_update_contexts(t->job, share->journal));
    stacks_deinit(&share->journal->stacks);
    return list_own_sites(t->job, share);
}

static struct error *join_shares(void *context, unsigned worker, size_t task)
{
    (void)worker;
    return task ? join_sites(context) : join_contexts(context);
}

static struct error *order_share(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct tallying *t = context;
    return order_visits(t, &t->shares.items[index]);
}

static size_t work_before(const struct tallying *t, uint32_t rank)
{
    size_t work = rank;
    for (size_t i = 0; i < t->shares.count; i++)
        work += t->shares.items[i].starts[rank];
    return work;
}

static struct error *cut_slices(struct tallying *t)
{
    uint32_t ranks = (uint32_t)stacks_count(&t->contexts);
    size_t length = MAX(work_before(t, ranks) / SLICES, SMALLEST_SLICE);
    for (uint32_t first = 0; first < ranks; first = VEC_LAST(&t->slices).end_rank) {
        size_t goal = work_before(t, first) + length;
        uint32_t low = first, high = ranks;
        while (high - low > 1) {
            uint32_t middle = low + (high - low) / 2;
            *(work_before(t, middle) < goal ? &low : &high) = middle;
        }
        TRY_ALLOC(VEC_PUSH(&t->slices, (struct rank_slice){first, .end_rank = high}));
    }
    return NULL;
}

// Returns how many sites the rank has now met. It has no branch: the first meeting is no rare case.
static inline size_t add_to_site(struct scratch scratch, size_t met, struct site_sum addition)
{
    scratch.met[met] = addition.site;
    met += scratch.stamps[addition.site] != addition.rank + 1;
    scratch.stamps[addition.site] = addition.rank + 1;
    accumulate(&scratch.sums[addition.site], addition.value);
    return met;
}

static size_t add_visits(const struct share *share, uint32_t rank, struct scratch scratch,
                         size_t met)
{
    const struct stack_visit *visits = share->journal->visits.items;
    const uint32_t *steps = share->journal->steps.items, *sites = share->site_of_half;
    const uint32_t *next = share->order + share->starts[rank];
    for (const uint32_t *end = share->order + share->starts[rank + 1]; next < end; next++) {
        __builtin_prefetch(&visits[next[VISITS_AHEAD]]);
        __builtin_prefetch(&steps[visits[next[VISITS_AHEAD / 2]].first_half / HALVES]);
        struct stack_visit visit = visits[*next];
        uint64_t samples = share->weights[visit.path];
        for (uint32_t half = visit.first_half; half < visits[*next + 1].first_half; half++) {
            uint32_t site = sites[move_of(steps[half / HALVES]) * HALVES + half % HALVES];
            met = add_to_site(scratch, met, (struct site_sum){site, rank, samples});
        }
    }
    return met;
}

static inline int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

DEFINE_SORT(sort_numbers, uint32_t, compare_numbers)

static struct error *add_up_context(const struct tallying *t, uint32_t rank, struct scratch scratch,
                                    struct rank_slice *slice)
{
    size_t met = 0;
    scratch.stamps[t->sites.count] = rank + 1; // So that what counts nothing is never met.
    for (size_t i = 0; !rank && i < t->contextless.count; i++)
        met = add_to_site(scratch, met, t->contextless.items[i]);
    for (size_t i = 0; i < t->shares.count; i++)
        met = add_visits(&t->shares.items[i], rank, scratch, met);
    sort_numbers(scratch.met, met);
    TRY_ALLOC(VEC_RESERVE(&slice->sums, slice->sums.count + met));
    for (const uint32_t *site = scratch.met; site < scratch.met + met; site++) {
        slice->sums.items[slice->sums.count++] =
            (struct site_sum){*site, rank, scratch.sums[*site]};
        scratch.sums[*site] = 0;
    }
    t->numbers[rank] = met > 0;
    return NULL;
}

static struct error *add_up_slice(void *context, unsigned worker, size_t index)
{
    const struct tallying *t = context;
    struct scratch *scratch = &t->scratches.items[worker];
    if (!scratch->sums) {
        scratch->sums = zeroed_table(t->sites.count + 1, sizeof *scratch->sums);
        scratch->stamps = zeroed_table(t->sites.count + 1, sizeof *scratch->stamps);
        scratch->met = calloc(t->sites.count + 1, sizeof *scratch->met);
    }
    TRY_ALLOC(scratch->sums && scratch->stamps && scratch->met);
    struct rank_slice slice =
        t->slices.items[index]; // A copy: its neighbours share its cache line.
    struct error *error = NULL;
    for (uint32_t rank = slice.first_rank; !error && rank < slice.end_rank; rank++)
        error = add_up_context(t, rank, *scratch, &slice);
    t->slices.items[index] = slice;
    return error;
}

static void release_share(struct share *share)
{
    struct account account = share->journal->account;
    journal_deinit(share->journal);
    share->journal->account = account;
    VEC_FREE(&share->own_sites);
    free(share->site_of_half);
    free(share->weights);
    free(share->joined);
    free(share->starts);
    free(share->order);
    *share = (struct share){.journal = share->journal};
}

// Giving memory back takes the kernel about as long as the one serial task takes.
static struct error *end_shares(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct tallying *t = context;
    if (!task)
        return keep_counted_contexts(t);
    release_share(&t->shares.items[task - 1]);
    return NULL;
}

static struct error *write_slice(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct tallying *t = context;
    struct rank_slice *slice = &t->slices.items[index];
    bool saturated = false;
    for (size_t i = 0; i < slice->sums.count; i++) {
        struct site_sum sum = slice->sums.items[i];
        struct count_entry entry = {t->sites.items[sum.site].key, sum.value};
        entry.key.context = t->numbers[sum.rank];
        t->counts.entries.items[slice->first_entry + i] = entry;
        saturated |= sum.value == UINT64_MAX;
    }
    slice->saturated = saturated;
    VEC_FREE(&slice->sums);
    return NULL;
}

static struct error *write_counts(struct tallying *t)
{
    struct counts *counts = &t->counts;
    size_t total = 0;
    for (size_t i = 0; i < t->slices.count; total += t->slices.items[i++].sums.count)
        t->slices.items[i].first_entry = total;
    TRY_ALLOC(VEC_RESERVE(&counts->entries, total));
    prefer_huge_pages(counts->entries.items, total * sizeof *counts->entries.items);
    TRY(parallel_for(t->threads, t->slices.count, write_slice, t));
    counts->entries.count = counts->sorted_count = total;
    counts->site_sums = t->sites;
    t->sites = (entry_list){0};
    for (size_t i = 0; i < t->slices.count; i++)
        counts->saturated |= t->slices.items[i].saturated;
    return NULL;
}

static struct error *count_by_addresses(struct tallying *t)
{
    size_t shares = t->shares.count;
    TRY(parallel_for_shares(t->threads, shares, prepare_share, t));
    TRY(parallel_for(t->job->shape.has_contexts ? t->threads : 1, 2, join_shares, t));
    TRY(parallel_for_shares(t->threads, shares, order_share, t));
    TRY(cut_slices(t));
    TRY_ALLOC(VEC_RESIZE(&t->scratches, t->threads));
    TRY(parallel_for(t->threads, t->slices.count, add_up_slice, t));
    TRY(parallel_for(t->threads, 1 + shares, end_shares, t));
    return write_counts(t);
}

static struct error *add_to_sum(struct tallying *t)
{
    struct binary_counts *sum = t->job->sum;
    struct account account = {0};
    for (size_t i = 0; i < t->shares.count; i++)
        account_add(&account, t->shares.items[i].journal->account);
    if (tally_is_by_source(t->job)) {
        struct counts by_source = {0};
        struct error *error = attribute_to_source(
            &(struct source_job){sum->binary, t->job->rules, &t->counts, t->threads}, &by_source,
            &account.doubts[DOUBT_UNDESCRIBED_CALLER]);
        counts_deinit(&t->counts);
        t->counts = by_source;
        TRY(error);
    }
    lock_shared(&sum->lock);
    struct error *error = counts_absorb(&sum->counts, &t->counts);
    account_add(&sum->account, account);
    unlock_shared(&sum->lock);
    return error;
}

static void tallying_deinit(struct tallying *t)
{
    for (size_t i = 0; i < t->shares.count; i++) {
        release_share(&t->shares.items[i]);
        journal_deinit(t->shares.items[i].journal);
    }
    for (size_t i = 0; i < t->slices.count; i++)
        VEC_FREE(&t->slices.items[i].sums);
    for (size_t i = 0; i < t->scratches.count; i++) {
        free(t->scratches.items[i].sums);
        free(t->scratches.items[i].stamps);
        free(t->scratches.items[i].met);
    }
    VEC_FREE(&t->shares);
    VEC_FREE(&t->sites);
    VEC_FREE(&t->contextless);
    VEC_FREE(&t->slices);
    VEC_FREE(&t->scratches);
    stacks_deinit(&t->contexts);
    free(t->ranks);
    free(t->numbers);
    counts_deinit(&t->counts);
}

struct error *tally_journals(const struct tally_job *job, struct journal *const *journals,
                             size_t count, unsigned threads)
{
    struct tallying t = {job, threads, .counts.shape = job->shape};
    TRY_ALLOC(VEC_RESIZE(&t.shares, count));
    for (size_t i = 0; i < count; i++)
        t.shares.items[i].journal = journals[i];
    struct error *error = count_by_addresses(&t);
    if (!error)
        error = add_to_sum(&t);
    tallying_deinit(&t);
    return error;
}
