#include "generate/generate.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "generate/code_sizes.h"
#include "generate/generator.h"
#include "generate/tail_calls.h"
#include "profile/graft.h"
#include "profile/totals.h"

// Contexts are dealt out in runs of relatives, so that the threads' profiles hardly overlap.
enum { RUNS = 128, SHORTEST_RUN = 1 << 10 };

struct own_generator {
    struct generator generator;
    char apart[CACHE_LINE];
};

struct generation {
    struct generator common; // What each thread's starts as.
    VEC(struct own_generator) generators;
    struct sites sites;
    struct touched touched;
    struct counts *counts;
    size_t run_length; // In entries.
    struct code_sizes *sizes;
};

static struct error *prepare(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct generation *job = context;
    struct generator *common = &job->common;
    if (!task)
        return touched_by_sites(&job->touched, common->binary, &job->sites);
    if (!common->profile->probe_based || !common->profile->flat_contexts ||
        !common->options->infer_missing_frames)
        return NULL;
    return tail_calls_create(common->binary, &job->sites, common->options, &common->tail_calls);
}

static struct error *count_groups(struct generator *generator, struct group_list groups)
{
    if (generator->profile->flat_contexts)
        return generator->profile->probe_based ? generate_by_probes_in_context(generator, groups)
                                               : generate_by_lines_in_context(generator, groups);
    if (generator->options->for_gcc)
        return generate_for_gcc(generator, groups);
    return generator->profile->probe_based ? generate_by_probes(generator, groups)
                                           : generate_by_lines(generator, groups);
}

static bool starts_context(const struct counts *counts, size_t index)
{
    const struct count_entry *entries = counts->entries.items;
    return !index || entries[index].key.context != entries[index - 1].key.context;
}

// All the entries of the contexts that start in a run.
static struct count_list entries_of_run(const struct generation *job, size_t run)
{
    const struct counts *counts = job->counts;
    size_t first = run * job->run_length, end = MIN(first + job->run_length, counts->entries.count);
    while (first < end && !starts_context(counts, first))
        first++;
    if (first >= end)
        return (struct count_list){0};
    while (end < counts->entries.count && !starts_context(counts, end))
        end++;
    return (struct count_list){counts->entries.items + first, end - first};
}

// The first task measures the code, which needs nothing of the profile.
static struct error *make_part(void *context, unsigned worker, size_t task)
{
    struct generation *job = context;
    const struct generator *common = &job->common;
    if (!task)
        return job->sizes ? measure_code(common->binary, &job->touched, common->options->precise,
                                         job->sizes)
                          : NULL;
    struct generator *generator = &job->generators.items[worker].generator;
    if (!generator->profile) {
        *generator = *common;
        TRY_ALLOC(generator->profile = profile_create());
        generator->profile->flat_contexts = common->profile->flat_contexts;
        generator->profile->probe_based = common->profile->probe_based;
        generator->profile->flow_sensitive = common->profile->flow_sensitive;
    }
    context_counts_list *groups = &generator->groups;
    groups->count = 0;
    TRY(counts_list_groups(entries_of_run(job, task - 1), groups));
    return count_groups(generator, (struct group_list){groups->items, groups->count});
}

// The four kinds differ in which of these steps they take, and in what order.
static struct error *settle_totals(struct generator *generator)
{
    struct profile *profile = generator->profile;
    const struct generate_options *options = generator->options;
    if (!profile->flat_contexts) {
        if (!counts_whole_lines(generator))
            TRY(profile_raise_to_target_sums(profile, options->precise));
        return options->update_totals ? profile_recompute_totals(profile) : NULL;
    }
    if (profile->probe_based)
        return NULL;
    TRY(estimate_inlined_calls(generator));
    if (options->update_totals)
        TRY(profile_recompute_totals(profile));
    return profile_raise_to_target_sums(profile, options->precise);
}

static struct error *run(struct generation *job)
{
    struct generator *common = &job->common;
    unsigned threads = common->options->threads;
    TRY(counts_sort(job->counts, threads));
    TRY(sites_of_counts(&job->sites, job->counts, threads));
    TRY(parallel_for(threads, 2, prepare, job));
    TRY(touched_decode(&job->touched, common->binary, !common->profile->probe_based || job->sizes,
                       threads));

    size_t entries = job->counts->entries.count;
    job->run_length = MAX(common->profile->flat_contexts ? entries / RUNS : entries, SHORTEST_RUN);
    TRY_ALLOC(VEC_RESIZE(&job->generators, threads));
    TRY(parallel_for(threads, 1 + MAX(howmany(entries, job->run_length), 1), make_part, job));
    for (unsigned i = 0; i < threads; i++)
        if (job->generators.items[i].generator.profile)
            TRY(profile_graft(common->profile, job->generators.items[i].generator.profile));
    return settle_totals(common);
}

struct error *generate_profile(struct binary *binary, struct counts *counts,
                               const struct generate_options *options, struct profile *profile,
                               struct code_sizes *sizes, uint64_t *cut_samples)
{
    const struct binary_info *info = binary_info(binary);
    profile->flat_contexts = counts->shape.has_contexts;
    profile->probe_based = info->has_probes;
    profile->flow_sensitive = info->flow_sensitive;
    struct shared_names names = {PTHREAD_MUTEX_INITIALIZER, &profile->names};
    struct generation job = {.counts = counts, .sizes = sizes};
    job.touched.wants_all_records = job.touched.restores_calls = options->precise;
    job.common = (struct generator){.options = options,
                                    .binary = binary,
                                    .counts = counts,
                                    .sites = &job.sites,
                                    .touched = &job.touched,
                                    .names = &names,
                                    .profile = profile};
    struct error *error = run(&job);
    profile->saturated |= counts->saturated;
    for (size_t i = 0; i < job.generators.count; i++) {
        struct generator *generator = &job.generators.items[i].generator;
        *cut_samples = saturating_add(*cut_samples, generator->cut_samples);
        profile_destroy(generator->profile);
        probe_pass_destroy(generator->probe_pass);
        generator_deinit(generator);
    }
    VEC_FREE(&job.generators);
    sites_deinit(&job.sites);
    tail_calls_destroy(job.common.tail_calls);
    touched_deinit(&job.touched);
    return error;
}

struct error *generate_sizes_for(struct binary *binary, const struct profile *profile,
                                 const struct generate_options *options, struct code_sizes *sizes)
{
    struct touched touched = {0};
    struct error *error = touched_by_profile(&touched, binary, profile);
    if (!error)
        error = touched_decode(&touched, binary, true, options->threads);
    if (!error)
        error = measure_code(binary, &touched, options->precise, sizes);
    touched_deinit(&touched);
    return error;
}
