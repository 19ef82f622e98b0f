// The second half of the main job: from one binary's counts to its file.
#include "counts/unsymbolized.h"
#include "estimate/estimate.h"
#include "jobs/gen/job.h"
#include "unwind/attribution.h"

#include <inttypes.h>

enum { ENOUGH_PLAIN_SAMPLES = 10000 };

struct production {
    struct gen_job *job;
    const struct gen_options *options;
    struct target *target;
    struct binary *binary;
    struct counts *counts;
    struct binary_outcome *outcome;
    struct profile *profile;
    struct code_sizes sizes;
};

static uint64_t unsymbolized_base(const struct production *production)
{
    const struct binary_info *info = binary_info(production->binary);
    if (production->options->absolute_addresses)
        return 0;
    return production->options->offsets_from_first_segment ? info->first_page
                                                           : info->first_code_page;
}

// Replaces hits with the ranges and branches that would have given them.
static struct error *estimate(struct production *production)
{
    struct counts estimated = {0};
    struct error *error = estimate_counts(production->binary, production->counts,
                                          production->options->threads, &estimated);
    counts_deinit(production->counts);
    if (!error && estimated.shape.has_contexts && !binary_info(production->binary)->has_probes) {
        error = attribute_to_source(production->binary, &production->options->rules, &estimated,
                                    production->counts);
        counts_deinit(&estimated);
    } else {
        *production->counts = estimated;
    }
    gen_outcome_phase(production->job->outcome, "estimate");
    return error;
}

static struct error *generate(struct production *production)
{
    const struct gen_options *options = production->options;
    TRY_ALLOC(production->profile = profile_create());
    production->profile->flat_contexts = production->counts->shape.has_contexts;
    bool sized = refine_needs_sizes(production->profile, &options->refine);
    TRY(generate_profile(production->binary, production->counts, &options->generate,
                         production->profile, sized ? &production->sizes : NULL));
    counts_deinit(production->counts);
    if (options->data_accesses)
        TRY(gen_count_vtables(production->job, production->binary, production->profile));
    if (production->profile->root.children.count)
        return NULL;
    return error_new(ERROR_BAD_DATA,
                     "%s: none of the sampled code has debug information or probes; build it with "
                     "-g or -fpseudo-probe-for-profiling, or pass --debug-binary",
                     binary_info(production->binary)->path);
}

static struct error *read_profile(struct production *production)
{
    const struct gen_options *options = production->options;
    TRY(profile_read(options->inputs[0].path, &options->read, &production->profile));
    // As in llvm-profgen, only the samples carry over.
    production->profile->symbols.count = 0;
    production->profile->partial = false;
    if (!refine_needs_sizes(production->profile, &options->refine))
        return NULL;
    return generate_sizes_for(production->binary, production->profile, &options->generate,
                              &production->sizes);
}

static struct error *list_symbols(struct profile *profile, const struct binary *binary)
{
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    profile->symbols.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct name *name = names_import(&profile->names, functions[i].name);
        TRY_ALLOC(name && VEC_PUSH(&profile->symbols, name));
    }
    return NULL;
}

static void warn_of_quality(const struct production *production)
{
    const char *output = production->outcome->output;
    double density = production->outcome->density, wanted = production->options->density_threshold;
    uint64_t samples = production->outcome->account.samples[SAMPLE_USED];
    if (production->outcome->estimated && samples < ENOUGH_PLAIN_SAMPLES)
        warnings_add(production->job->warnings,
                     "%s: it is estimated from only %" PRIu64 " samples; for a better profile, "
                     "record for longer or with a higher perf record -F",
                     output, samples);
    if (!production->outcome->estimated && density > 0 && density < wanted)
        warnings_add(production->job->warnings,
                     "%s: hot code has only %.1f samples for each line or probe; for a better "
                     "profile, record %.1f times as many",
                     output, density, wanted / density);
    if (production->profile->saturated)
        warnings_add(production->job->warnings,
                     "%s: some sums passed 2^64 and were cut to that; use smaller counts", output);
}

static struct error *produce(struct production *production)
{
    const struct gen_options *options = production->options;
    struct gen_outcome *times = production->job->outcome;
    struct binary_outcome *outcome = production->outcome;
    if (options->source == SOURCE_UNSYMBOLIZED)
        TRY(unsymbolized_read(options->inputs[0].path, unsymbolized_base(production),
                              binary_info(production->binary)->has_probes, production->counts));
    outcome->has_contexts = production->counts->shape.has_contexts;
    outcome->by_probes = binary_info(production->binary)->has_probes;
    outcome->estimated = production->counts->shape.has_hits;
    TRY(counts_sort(production->counts, options->threads));
    gen_outcome_phase(times, "join counts");
    if (options->product == PRODUCT_COUNTS)
        return gen_write_counts(production->job, production->target, outcome->output);
    if (outcome->estimated)
        TRY(estimate(production));
    if (options->product == PRODUCT_UNSYMBOLIZED)
        return unsymbolized_write(production->counts, unsymbolized_base(production),
                                  outcome->output);

    TRY(options->source == SOURCE_PROFILE ? read_profile(production) : generate(production));
    gen_outcome_phase(times, "generate");
    struct profile *profile = production->profile;
    outcome->has_contexts = profile->flat_contexts;
    outcome->by_probes = profile->probe_based;
    TRY(profile_refine(profile, &options->refine, &production->sizes, &outcome->density));
    gen_outcome_phase(times, "pre-inline and trim");
    outcome->profiles = profile->root.children.count;
    if (options->list_symbols)
        TRY(list_symbols(profile, production->binary));
    warn_of_quality(production);
    if (options->result) {
        *options->result = profile;
        production->profile = NULL;
        return NULL;
    }
    return profile_write(profile, outcome->output, &options->write, production->job->warnings);
}

struct error *gen_produce(struct gen_job *job, struct target *target,
                          struct binary_outcome *outcome)
{
    struct production production = {.job = job,
                                    .options = &job->options,
                                    .target = target,
                                    .binary = target->sum.binary,
                                    .counts = &target->sum.counts,
                                    .outcome = outcome};
    struct error *error = produce(&production);
    binary_warn_of_doubts(production.binary);
    profile_destroy(production.profile);
    code_sizes_deinit(&production.sizes);
    gen_outcome_phase(job->outcome, "write");
    return error;
}
