// The second half of the main job: from one binary's counts to its profile, and to a file.
#include "binary/producer.h"
#include "counts/unsymbolized.h"
#include "estimate/estimate.h"
#include "generate/call_reach.h"
#include "generate/parts.h"
#include "jobs/gen/job.h"
#include "jobs/gen/losses.h"
#include "profile/combine.h"
#include "profile/lookup_names.h"
#include "profile/own_profiles.h"
#include "unwind/attribution.h"

#include <inttypes.h>
#include <math.h>

struct production {
    struct gen_job *job;
    const struct gen_options *options;
    struct target *target;
    struct binary *binary;
    enum counts_use use;
    struct counts *counts; // The target's, or `estimated`.
    struct counts estimated;
    struct binary_outcome *outcome;
    struct profile *profile, *call_tree;
    struct code_facts code;
    struct losses losses;
};

static bool spends_counts(const struct production *production)
{
    return production->use == SPEND_COUNTS || production->counts == &production->estimated;
}

static void release_counts(struct production *production)
{
    if (spends_counts(production))
        counts_deinit(production->counts);
}

// Replaces hits with the ranges and branches that would have given them.
static struct error *estimate(struct production *production)
{
    struct counts estimated = {0};
    struct error *error = estimate_counts(production->binary, production->counts,
                                          production->options->threads, &estimated);
    release_counts(production);
    production->counts = &production->estimated;
    if (!error && estimated.shape.has_contexts && !binary_info(production->binary)->has_probes) {
        struct counting_rules mending = production->options->rules;
        mending.repair_stacks = true; // There is no profile of llvm-profgen's to agree with.
        struct source_job job = {production->binary, &mending, &estimated,
                                 production->options->threads};
        error = attribute_to_source(&job, production->counts, &(uint64_t){0});
        counts_deinit(&estimated);
    } else {
        *production->counts = estimated;
    }
    gen_outcome_phase(production->job->outcome, "estimate");
    return error;
}

// GCC reads only its own version of its format. 0 if the profile or the binary is not GCC's.
static unsigned gcov_version(const struct production *production)
{
    const struct gen_options *options = production->options;
    if (!options->generate.for_gcc || options->write.gcov_version)
        return options->write.gcov_version;
    const struct compiler_recipe *recipe =
        compiler_recipe(binary_compiler_reading(production->binary, true));
    return recipe ? recipe->gcov_version : 0;
}

static struct error *generate(struct production *production)
{
    const struct gen_options *options = production->options;
    TRY_ALLOC(production->profile = profile_create());
    production->profile->flat_contexts = production->counts->shape.has_contexts;
    bool sized = refine_needs_sizes(production->profile, &options->refine);
    struct generate_options rules = options->generate;
    rules.gcov_version = gcov_version(production);
    rules.spends_counts = spends_counts(production);
    struct code_facts *code = &production->code;
    struct generated out = {production->profile, sized ? &code->sizes : NULL,
                            sized && !options->keep_call_tree ? &code->zeros : NULL,
                            &production->losses.lost[LOSS_CALLERS]};
    TRY(generate_profile(production->binary, production->counts, &rules, &out));
    release_counts(production);
    if (options->data_accesses)
        TRY(gen_count_vtables(production->job, options, production->binary, production->profile));
    return check_has_counts(production->profile, binary_info(production->binary)->path,
                            &production->outcome->account);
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
                              &production->code.sizes);
}

static struct error *refine_as_peer(struct production *production, struct refinement *result)
{
    struct losses *losses = &production->losses;
    TRY(profile_refine(production->profile, &production->options->refine, &production->code,
                       result));
    losses->samples = losses->lost[LOSS_RECURSION] = result->dropped_samples;
    TRY(find_losses(production->binary, production->profile, production->options->write.use_md5,
                    losses));
    warn_of_losses(losses, &production->outcome->account, production->outcome->output,
                   production->job->warnings);
    return NULL;
}

static struct error *refine_precisely(struct production *production, struct refinement *result)
{
    const struct gen_options *options = production->options;
    struct profile *profile = production->profile;
    TRY(find_call_reaches(production->binary, profile, options->threads,
                          &production->code.reaches));
    TRY(profile_refine(profile, &options->refine, &production->code, result));
    for (size_t i = 0; i < profile->names.by_id.count; i++)
        profile->hashes_unique_names |= is_unique_name(profile->names.by_id.items[i]->text);
    if (options->write.format != FORMAT_BINARY) // It could not mark what is counted twice.
        TRY(profile_add_own_profiles(profile, &production->code.reaches));
    return join_parts(production->binary, profile);
}

static struct error *refine(struct production *production)
{
    const struct gen_options *options = production->options;
    struct refinement result = {0};
    if (options->generate.for_gcc)
        TRY(profile_refine(production->profile, &options->refine, &production->code, &result));
    else if (options->precise)
        TRY(refine_precisely(production, &result));
    else
        TRY(refine_as_peer(production, &result));
    production->outcome->density = result.density;
    return NULL;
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
                     "record for longer, or raise csprof record --budget or perf record -F",
                     output, samples);
    if (!production->outcome->estimated && density > 0 && density < wanted)
        warnings_add(production->job->warnings,
                     "%s: hot code has only %.1f counts for each line or probe; for a better "
                     "profile, record %.1f times as many samples",
                     output, density, ceil(10 * wanted / density) / 10);
    warn_of_dotted_rust_names(production->profile, output, production->job->warnings);
    if (production->profile->saturated)
        warnings_add(production->job->warnings,
                     "%s: some sums passed 2^64 and were cut to that; use smaller counts", output);
}

static struct error *sort_counts(struct production *production)
{
    struct binary_outcome *outcome = production->outcome;
    outcome->has_contexts = production->counts->shape.has_contexts;
    outcome->by_probes = binary_info(production->binary)->has_probes;
    outcome->estimated = production->counts->shape.has_hits;
    TRY(counts_sort(production->counts, production->options->threads));
    gen_outcome_phase(production->job->outcome, "join counts");
    return NULL;
}

static struct error *make_ranges(struct production *production)
{
    TRY(sort_counts(production));
    return production->outcome->estimated ? estimate(production) : NULL;
}

static struct error *make_profile(struct production *production)
{
    const struct gen_options *options = production->options;
    struct gen_outcome *times = production->job->outcome;
    struct binary_outcome *outcome = production->outcome;
    TRY(make_ranges(production));
    TRY(options->source == SOURCE_PROFILE ? read_profile(production) : generate(production));
    gen_outcome_phase(times, "generate");
    struct profile *profile = production->profile;
    profile->gcov_version = gcov_version(production);
    outcome->has_contexts = profile->flat_contexts;
    outcome->by_probes = profile->probe_based;
    if (options->keep_call_tree && profile->flat_contexts) {
        TRY_ALLOC(production->call_tree = profile_create());
        TRY(profile_combine(production->call_tree, profile, &(struct combination){.weight = 1}));
    }
    TRY(refine(production));
    gen_outcome_phase(times, "pre-inline and trim");
    outcome->profiles = profile->root.children.count;
    if (options->list_symbols)
        TRY(list_symbols(profile, production->binary));
    warn_of_quality(production);
    return NULL;
}

static struct production production_of(struct gen_job *job, struct target *target,
                                       const struct gen_options *options, enum counts_use use,
                                       struct binary_outcome *outcome)
{
    target->spent = use == SPEND_COUNTS;
    return (struct production){.job = job,
                               .options = options,
                               .target = target,
                               .binary = target->sum.binary,
                               .use = use,
                               .counts = &target->sum.counts,
                               .outcome = outcome};
}

static void production_finish(struct production *production)
{
    binary_warn_of_doubts(production->binary);
    profile_destroy(production->profile);
    profile_destroy(production->call_tree);
    counts_deinit(&production->estimated);
    code_sizes_deinit(&production->code.sizes);
    owed_zeros_deinit(&production->code.zeros);
    reach_map_deinit(&production->code.reaches);
}

struct error *gen_start_outcome(const struct target *target, struct binary_outcome *outcome)
{
    *outcome = (struct binary_outcome){strdup(target->path), .account = target->sum.account};
    TRY_ALLOC(outcome->path);
    return NULL;
}

static struct error *write_product(struct production *production)
{
    const struct gen_options *options = production->options;
    const char *path = production->outcome->output;
    if (options->product == PRODUCT_COUNTS) {
        TRY(sort_counts(production));
        return gen_write_counts(production->job, production->target, path);
    }
    if (options->product == PRODUCT_UNSYMBOLIZED) {
        TRY(make_ranges(production));
        return unsymbolized_write(production->counts,
                                  gen_unsymbolized_base(options, production->binary), path);
    }
    TRY(make_profile(production));
    return gen_write(&(struct gen_profile){production->profile, .outcome = *production->outcome},
                     &options->write, production->job->warnings);
}

struct error *gen_produce(struct gen_job *job, struct target *target,
                          struct binary_outcome *outcome)
{
    struct production production = production_of(job, target, &job->options, SPEND_COUNTS, outcome);
    struct error *error = write_product(&production);
    production_finish(&production);
    gen_outcome_phase(job->outcome, "write");
    return error;
}

static struct error *check_counts(struct gen_job *job, const struct target *target,
                                  enum profile_format format)
{
    if (target->spent)
        return error_new(ERROR_USAGE, "%s: its counts went into an earlier profile; count again",
                         target->path);
    if (format == FORMAT_GCC &&
        (!job->options.rules.ignore_stacks || binary_info(target->sum.binary)->has_probes))
        return error_new(ERROR_USAGE, "%s: it was not counted for GCC; count again for that format",
                         target->path);
    return job->options.source == SOURCE_RECORDINGS ? gen_diagnose(job, target) : NULL;
}

static struct gen_options with_counting_of(const struct gen_job *job, struct gen_options options)
{
    options.source = job->options.source;
    options.inputs = job->options.inputs;
    options.input_count = job->options.input_count;
    options.rules = job->options.rules;
    gen_hand_down_options(&options, job->warnings);
    options.rules.repair_stacks = job->options.rules.repair_stacks;
    return options;
}

struct error *gen_generate(struct gen_job *job, size_t index, const struct gen_options *options,
                           enum counts_use use, struct gen_profile *out)
{
    struct target *target = job->targets.all.items[index];
    out->profile = out->call_tree = NULL;
    TRY(gen_start_outcome(target, &out->outcome));
    TRY(check_counts(job, target, options->write.format));
    TRY_ALLOC(out->outcome.output = strdup(options->output));
    gen_outcome_phase(job->outcome, NULL);
    struct gen_options own = with_counting_of(job, *options);
    struct production production = production_of(job, target, &own, use, &out->outcome);
    struct error *error = make_profile(&production);
    if (error) {
        free(out->outcome.output);
        out->outcome.output = NULL;
    } else {
        out->profile = production.profile;
        out->call_tree = production.call_tree;
        production.profile = production.call_tree = NULL;
    }
    production_finish(&production);
    return error;
}

struct error *gen_write(const struct gen_profile *made, const struct write_options *options,
                        struct warnings *warnings)
{
    return profile_write(made->profile, made->outcome.output, options, warnings);
}

void gen_profile_deinit(struct gen_profile *made)
{
    profile_destroy(made->profile);
    profile_destroy(made->call_tree);
    binary_outcome_deinit(&made->outcome);
}
