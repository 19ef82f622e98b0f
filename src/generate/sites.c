#include "generate/sites.h"

#include "base/pages.h"
#include "base/parallel.h"

enum { RUN_LENGTH = 1 << 14 };

struct own_sites {
    _Alignas(CACHE_LINE) struct sites sites;
};

struct survey {
    const struct counts *counts;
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

static struct error *survey_run(void *context, unsigned worker, size_t run)
{
    const struct survey *survey = context;
    const struct counts *counts = survey->counts;
    struct sites *sites = &survey->by_worker[worker].sites;
    size_t first = run * RUN_LENGTH;
    for (size_t i = first; i < MIN(first + RUN_LENGTH, counts->entries.count); i++)
        TRY(add_sum(sites, counts->entries.items[i].key, counts->entries.items[i].value));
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
    struct survey survey = {counts, aligned_alloc(CACHE_LINE, threads * sizeof *survey.by_worker)};
    TRY_ALLOC(survey.by_worker);
    memset(survey.by_worker, 0, threads * sizeof *survey.by_worker);
    size_t runs = howmany(MAX(counts->entries.count, counts->contexts.count), RUN_LENGTH);
    struct error *error = parallel_for(threads, runs, survey_run, &survey);
    for (unsigned i = 0; i < threads; i++) {
        if (!error)
            error = add_sites(sites, &survey.by_worker[i].sites);
        sites_deinit(&survey.by_worker[i].sites);
    }
    free(survey.by_worker);
    return error;
}

void sites_deinit(struct sites *sites)
{
    site_sums_deinit(&sites->sums);
    address_set_deinit(&sites->calls);
}
