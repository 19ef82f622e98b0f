#include "generate/generate.h"

#include "base/parallel.h"
#include "generate/code_sizes.h"
#include "generate/generator.h"
#include "profile/totals.h"

struct job {
    struct generator generator;
    struct touched touched;
    struct counts *counts;
    struct code_sizes *sizes;
};

// The four kinds differ in which of these steps they take, and in what order.
static struct error *count_and_total(struct generator *generator)
{
    struct profile *profile = generator->profile;
    const struct generate_options *options = generator->options;
    if (!profile->flat_contexts) {
        TRY(profile->probe_based ? generate_by_probes(generator) : generate_by_lines(generator));
        TRY(profile_raise_to_target_sums(profile, options->precise));
        return options->update_totals ? profile_recompute_totals(profile) : NULL;
    }
    if (profile->probe_based)
        return generate_by_probes_in_context(generator);
    TRY(generate_by_lines_in_context(generator));
    if (options->update_totals)
        TRY(profile_recompute_totals(profile));
    return profile_raise_to_target_sums(profile, options->precise);
}

// The profile and the sizes need nothing of each other, so each gets a thread.
static struct error *make_part(void *context, unsigned worker, size_t part)
{
    (void)worker;
    struct job *job = context;
    if (part)
        return measure_code(job->generator.binary, &job->touched, job->generator.options->precise,
                            job->sizes);
    TRY(counts_group(job->counts, &job->generator.groups));
    return count_and_total(&job->generator);
}

static struct error *run(struct job *job)
{
    struct generator *generator = &job->generator;
    unsigned threads = generator->options->threads;
    TRY(touched_by_counts(&job->touched, generator->binary, job->counts));
    TRY(touched_decode(&job->touched, generator->binary, !generator->profile->probe_based,
                       threads));
    return parallel_for(threads, job->sizes ? 2 : 1, make_part, job);
}

struct error *generate_profile(struct binary *binary, struct counts *counts,
                               const struct generate_options *options, struct profile *profile,
                               struct code_sizes *sizes)
{
    const struct binary_info *info = binary_info(binary);
    profile->flat_contexts = counts->shape.has_contexts;
    profile->probe_based = info->has_probes;
    profile->flow_sensitive = info->flow_sensitive;
    profile->saturated = counts->saturated;
    struct job job = {.counts = counts, .sizes = sizes};
    job.generator = (struct generator){.options = options,
                                       .binary = binary,
                                       .counts = counts,
                                       .touched = &job.touched,
                                       .profile = profile};
    struct error *error = run(&job);
    generator_deinit(&job.generator);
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
