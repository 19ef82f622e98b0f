#include "generate/sites.h"

#include "base/pages.h"
#include "base/parallel.h"

enum { RUN_LENGTH = 1 << 14 };

struct own_sites {
    struct sites sites;
    THREADS_APART;
};

struct site_search {
    const struct counts *counts;
    const entry_list *entries;
    struct own_sites *by_worker;
};

static struct error *add_sum(struct sites *sites, struct count_key key, uint64_t amount)
{
    key.context = EMPTY_CONTEXT;
    struct site_sums_entry *sum = site_sums_put(&sites->sums, key);
    TRY_ALLOC(sum);
    accumulate(&sum->value, amount);
    return NULL;
}

static struct error *sum_run(void *context, unsigned worker, size_t run)
{
    const struct site_search *search = context;
    const struct counts *counts = search->counts;
    struct sites *sites = &search->by_worker[worker].sites;
    size_t first = run * RUN_LENGTH;
    for (size_t i = first; i < MIN(first + RUN_LENGTH, search->entries->count); i++)
        TRY(add_sum(sites, search->entries->items[i].key, search->entries->items[i].value));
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
    struct site_search search = {counts,
                                 counts->site_sums.count ? &counts->site_sums : &counts->entries,
                                 calloc(threads, sizeof *search.by_worker)};
    TRY_ALLOC(search.by_worker);
    size_t runs = howmany(MAX(search.entries->count, counts->contexts.count), RUN_LENGTH);
    struct error *error = parallel_for(threads, runs, sum_run, &search);
    for (unsigned i = 0; i < threads; i++) {
        if (!error)
            error = add_sites(sites, &search.by_worker[i].sites);
        sites_deinit(&search.by_worker[i].sites);
    }
    free(search.by_worker);
    return error;
}

void sites_deinit(struct sites *sites)
{
    site_sums_deinit(&sites->sums);
    address_set_deinit(&sites->calls);
}
