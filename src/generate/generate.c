#include "generate/generate.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "base/search.h"
#include "generate/code_sizes.h"
#include "generate/generator.h"
#include "generate/tail_calls.h"
#include "profile/graft.h"
#include "profile/totals.h"

// Contexts are dealt out in runs of relatives, and code without contexts in runs of neighbours, so
// that the threads' profiles hardly overlap.
enum { RUNS = 128, SHORTEST_RUN = 1 << 10, PLAIN_RUN = 1 << 9 };

struct own_generator {
    struct generator generator;
    THREADS_APART;
};

struct generation {
    struct generator common; // What each thread's starts as.
    struct generator whole;  // For what is not dealt out.
    VEC(struct own_generator) generators;
    struct sites sites;
    struct touched touched;
    struct counts *counts;
    VEC(struct count_list) runs; // With contexts.
    struct plain_counts plain;   // Without.
    struct code_sizes *sizes;
    scope_measures scopes;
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

// A context is never divided.
static struct error *cut_runs(struct generation *job)
{
    const struct count_entry *entries = job->counts->entries.items;
    size_t count = job->counts->entries.count, length = MAX(count / RUNS, SHORTEST_RUN);
    for (size_t first = 0, end; first < count; first = end) {
        end = MIN(first + length, count);
        while (end < count && entries[end].key.context == entries[end - 1].key.context)
            end++;
        TRY_ALLOC(VEC_PUSH(&job->runs, (struct count_list){entries + first, end - first}));
    }
    return NULL;
}

static struct error *count_contexts(struct generator *generator, struct count_list run)
{
    generator->groups.count = 0;
    TRY(counts_list_groups(run, &generator->groups));
    struct group_list groups = {generator->groups.items, generator->groups.count};
    TRY(generator->profile->probe_based ? generate_by_probes_in_context(generator, groups)
                                        : generate_by_lines_in_context(generator, groups));
    if (generator->options->spends_counts) // A quarter less memory with millions of contexts.
        discard_pages(run.items, run.count * sizeof *run.items);
    return NULL;
}

// A run of stretches takes the branches that start in it. The first also takes those from outside.
static size_t branches_before(const struct plain_counts *all, size_t stretch)
{
    if (!stretch || stretch >= all->stretch_count)
        return stretch ? all->branches.count : 0;
    return COUNT_UP_TO(all->branches.items, all->branches.count, key.from,
                       all->stretches[stretch].first - 1);
}

static struct error *count_plain(const struct generation *job, struct generator *generator,
                                 size_t run)
{
    const struct plain_counts *all = &job->plain;
    size_t first = run * PLAIN_RUN, first_branch = branches_before(all, first);
    struct plain_counts part = {.stretch_count = MIN(all->stretch_count - first, PLAIN_RUN),
                                .branches.count =
                                    branches_before(all, first + PLAIN_RUN) - first_branch};
    part.stretches = part.stretch_count ? all->stretches + first : NULL;
    part.branches.items = part.branches.count ? all->branches.items + first_branch : NULL;
    return generator->profile->probe_based ? generate_by_probes(generator, part)
                                           : generate_by_lines(generator, part);
}

// The first task finishes the sizes, which need nothing of the profile.
static struct error *make_part(void *context, unsigned worker, size_t task)
{
    struct generation *job = context;
    const struct generator *common = &job->common;
    if (!task)
        return job->sizes ? measure_chains(common->binary, &job->touched, common->options->precise,
                                           &job->scopes, job->sizes)
                          : NULL;
    struct generator *generator = &job->generators.items[worker].generator;
    if (!generator->profile) {
        *generator = *common;
        generator->worker = worker;
        TRY_ALLOC(generator->profile = profile_create());
        generator->profile->flat_contexts = common->profile->flat_contexts;
        generator->profile->probe_based = common->profile->probe_based;
        generator->profile->flow_sensitive = common->profile->flow_sensitive;
    }
    return common->profile->flat_contexts ? count_contexts(generator, job->runs.items[task - 1])
                                          : count_plain(job, generator, task - 1);
}

static struct error *make_parts(struct generation *job, size_t runs)
{
    const struct generator *common = &job->common;
    unsigned threads = common->options->threads;
    TRY_ALLOC(VEC_RESIZE(&job->generators, threads));
    TRY_ALLOC(!common->zeros || VEC_RESIZE(&common->zeros->tables, threads));
    TRY(parallel_for(threads, 1 + runs, make_part, job));
    bool by_lines_alone = !common->profile->probe_based && !common->profile->flat_contexts;
    for (unsigned i = 0; i < threads; i++)
        if (job->generators.items[i].generator.profile)
            TRY(profile_graft(common->profile, job->generators.items[i].generator.profile,
                              by_lines_alone ? GRAFT_LARGER_BODY : GRAFT_SUM));
    return NULL;
}

static struct error *count_with_contexts(struct generation *job)
{
    TRY(cut_runs(job));
    return make_parts(job, job->runs.count);
}

static struct error *count_without_contexts(struct generation *job)
{
    struct generator *whole = &job->whole;
    *whole = job->common;
    TRY(counts_group(job->counts, &whole->groups));
    struct group_list groups = {whole->groups.items, whole->groups.count};
    if (whole->options->for_gcc)
        return generate_for_gcc(whole, groups);
    TRY(generator_cover(whole, groups, &job->plain));
    return make_parts(job, MAX(howmany(job->plain.stretch_count, PLAIN_RUN), 1));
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
    TRY(touched_decode(&job->touched, common->binary, !common->profile->probe_based, threads));
    if (job->sizes)
        TRY(measure_scopes(common->binary, &job->touched, common->options, &job->scopes));
    TRY(common->profile->flat_contexts ? count_with_contexts(job) : count_without_contexts(job));
    return settle_totals(common);
}

struct error *generate_profile(struct binary *binary, struct counts *counts,
                               const struct generate_options *options, const struct generated *out)
{
    struct profile *profile = out->profile;
    const struct binary_info *info = binary_info(binary);
    profile->flat_contexts = counts->shape.has_contexts;
    profile->probe_based = info->has_probes;
    profile->flow_sensitive = info->flow_sensitive;
    struct shared_names names = {PTHREAD_MUTEX_INITIALIZER, &profile->names};
    struct generation job = {.counts = counts, .sizes = out->sizes};
    job.touched.wants_all_records = job.touched.restores_calls = options->precise;
    job.common = (struct generator){.options = options,
                                    .binary = binary,
                                    .counts = counts,
                                    .sites = &job.sites,
                                    .touched = &job.touched,
                                    .names = &names,
                                    .profile = profile,
                                    .zeros = out->zeros};
    struct error *error = run(&job);
    profile->saturated |= counts->saturated;
    for (size_t i = 0; i < job.generators.count; i++) {
        struct generator *generator = &job.generators.items[i].generator;
        accumulate(out->cut_samples, generator->cut_samples);
        profile_destroy(generator->profile);
        probe_pass_destroy(generator->probe_pass);
        generator_deinit(generator);
    }
    VEC_FREE(&job.generators);
    VEC_FREE(&job.runs);
    generator_deinit(&job.whole);
    scope_measures_deinit(&job.scopes);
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
        error = touched_decode(&touched, binary, false, options->threads);
    scope_measures scopes = {0};
    if (!error)
        error = measure_scopes(binary, &touched, options, &scopes);
    if (!error)
        error = measure_chains(binary, &touched, options->precise, &scopes, sizes);
    scope_measures_deinit(&scopes);
    touched_deinit(&touched);
    return error;
}
