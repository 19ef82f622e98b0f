#include "generate/generate.h"

#include "base/parallel.h"
#include "generate/code_sizes.h"
#include "generate/generator.h"
#include "generate/tail_calls.h"
#include "profile/graft.h"
#include "profile/totals.h"

// Contexts are dealt out in runs of relatives, so that the threads' profiles hardly overlap.
enum { RUNS_PER_THREAD = 8, SHORTEST_RUN = 64 };

struct generation {
    struct generator common; // What each thread's starts as.
    VEC(struct generator) generators;
    struct touched touched;
    struct counts *counts;
    context_counts_list groups;
    size_t run_length;
    struct code_sizes *sizes;
};

static struct error *prepare(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct generation *job = context;
    struct generator *common = &job->common;
    if (!task)
        return touched_by_counts(&job->touched, common->binary, job->counts);
    TRY(counts_group(job->counts, &job->groups));
    if (!common->profile->probe_based || !common->profile->flat_contexts ||
        !common->options->infer_missing_frames)
        return NULL;
    return tail_calls_create(common->binary, job->counts, common->options, &common->tail_calls);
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

// The first task measures the code, which needs nothing of the profile.
static struct error *make_part(void *context, unsigned worker, size_t task)
{
    struct generation *job = context;
    const struct generator *common = &job->common;
    if (!task)
        return job->sizes ? measure_code(common->binary, &job->touched, common->options->precise,
                                         job->sizes)
                          : NULL;
    struct generator *generator = &job->generators.items[worker];
    if (!generator->profile) {
        *generator = *common;
        TRY_ALLOC(generator->profile = profile_create());
        generator->profile->flat_contexts = common->profile->flat_contexts;
        generator->profile->probe_based = common->profile->probe_based;
        generator->profile->flow_sensitive = common->profile->flow_sensitive;
    }
    size_t first = (task - 1) * job->run_length;
    struct group_list groups = {0};
    if (first < job->groups.count)
        groups = (struct group_list){job->groups.items + first,
                                     MIN(job->run_length, job->groups.count - first)};
    return count_groups(generator, groups);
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
    TRY(parallel_for(threads, 2, prepare, job));
    TRY(touched_decode(&job->touched, common->binary, !common->profile->probe_based, threads));

    job->run_length = MAX(job->groups.count / threads / RUNS_PER_THREAD, SHORTEST_RUN);
    size_t runs = MAX(howmany(job->groups.count, job->run_length), 1);
    TRY_ALLOC(VEC_RESIZE(&job->generators, threads));
    TRY(parallel_for(threads, 1 + runs, make_part, job));
    for (unsigned i = 0; i < threads; i++)
        if (job->generators.items[i].profile)
            TRY(profile_graft(common->profile, job->generators.items[i].profile));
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
                                    .touched = &job.touched,
                                    .names = &names,
                                    .profile = profile};
    struct error *error = run(&job);
    profile->saturated |= counts->saturated;
    for (size_t i = 0; i < job.generators.count; i++) {
        *cut_samples = saturating_add(*cut_samples, job.generators.items[i].cut_samples);
        profile_destroy(job.generators.items[i].profile);
        generator_deinit(&job.generators.items[i]);
    }
    VEC_FREE(&job.generators);
    VEC_FREE(&job.groups);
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
