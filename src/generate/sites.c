#include "generate/sites.h"

#include "base/pages.h"
#include "base/parallel.h"

enum { RUN_LENGTH = 1 << 14 };

struct own_sites {
    _Alignas(CACHE_LINE) struct sites sites;
};

struct summing {
    const struct counts *counts;
    const entry_list *entries;
    struct own_sites *by_worker;
};

static struct error *add_sum(struct sites *sites, struct count_key key, uint64_t amount)
{
    key.context = EMPTY_CONTEXT;
    struct site_sums_entry *sum = site_sums_put(&sites->sums, key);
    TRY_ALLOC(sum);
    sum->value = saturating_add(sum->value, amount);
    return NULL;
}

static struct error *sum_run(void *context, unsigned worker, size_t run)
{
    const struct summing *summing = context;
    const struct counts *counts = summing->counts;
    struct sites *sites = &summing->by_worker[worker].sites;
    size_t first = run * RUN_LENGTH;
    for (size_t i = first; i < MIN(first + RUN_LENGTH, summing->entries->count); i++)
        TRY(add_sum(sites, summing->entries->items[i].key, summing->entries->items[i].value));
    for (size_t i = first; i < MIN(first + RUN_LENGTH, counts->contexts.count); i++) {
        struct frame last = counts->contexts.items[i].key.last;
        TRY_ALLOC(last.function || address_set_put(&sites->calls, last.address));
    }
    return NULL;
}

static struct error *add_sites(struct sites *sites, struct sites *more)
{
    if (sites->sums.count < more->sums.count) {
        struct sites fewer = *sites;
        *sites = *more;
        *more = fewer;
    }
    for (size_t i = 0; i < more->sums.count; i++)
        TRY(add_sum(sites, more->sums.items[i].key, more->sums.items[i].value));
    for (size_t i = 0; i < more->calls.count; i++)
        TRY_ALLOC(address_set_put(&sites->calls, more->calls.items[i].key));
    return NULL;
}

struct error *sites_of_counts(struct sites *sites, const struct counts *counts, unsigned threads)
{
    struct summing summing = {counts, counts->site_sums.count ? &counts->site_sums : &counts->entries, aligned_alloc(CACHE_LINE, threads * sizeof *summing.by_worker)};
    TRY_ALLOC(summing.by_worker);
    memset(summing.by_worker, 0, threads * sizeof *summing.by_worker);
    size_t runs = howmany(MAX(summing.entries->count, counts->contexts.count), RUN_LENGTH);
    struct error *error = parallel_for(threads, runs, sum_run, &summing);
    for (unsigned i = 0; i < threads; i++) {
        if (!error)
            error = add_sites(sites, &summing.by_worker[i].sites);
        sites_deinit(&summing.by_worker[i].sites);
    }
    free(summing.by_worker);
    return error;
}

void sites_deinit(struct sites *sites)
{
    site_sums_deinit(&sites->sums);
    address_set_deinit(&sites->calls);
}
