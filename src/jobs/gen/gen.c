#include "base/parallel.h"
#include "counts/unsymbolized.h"
#include "jobs/gen/job.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static bool has_several_outputs(const struct gen_options *options)
{
    return options->binary_count > 1 || options->all_binaries;
}

static struct error *check_options(const struct gen_options *options)
{
    if (options->source != SOURCE_RECORDINGS &&
        (options->input_count > 1 || has_several_outputs(options)))
        return error_new(ERROR_USAGE, "--unsymbolized-profile and --llvm-sample-profile take one "
                                      "binary, and no other input");
    if (options->source == SOURCE_PROFILE && options->product != PRODUCT_PROFILE)
        return error_new(ERROR_USAGE, "a finished profile has no addresses; leave out "
                                      "--skip-symbolization or --llvm-sample-profile");
    if (has_several_outputs(options) && options->output && !strcmp(options->output, "-"))
        return error_new(ERROR_USAGE, "each binary gets its own profile; name a directory with -o");
    if (has_several_outputs(options) &&
        (options->binary.debug_path || options->binary.package_path || options->data_accesses))
        return error_new(ERROR_USAGE, "--debug-binary, --dwp and --data-access-perftrace are for "
                                      "one binary; run once for each");
    if (options->stats && options->source != SOURCE_RECORDINGS)
        return error_new(
            ERROR_USAGE,
            "only recordings and counts files have samples to account for; leave out --stats");
    if (options->rules.limits.longest_repeat < NO_LIMIT)
        return error_new(ERROR_USAGE, "--compress-recursion takes -1 for no limit, or 0 or more");
    return NULL;
}

void gen_hand_down_options(struct gen_options *options, struct warnings *warnings)
{
    if (!options->threads)
        options->threads = usable_cpus();
    options->binary.threads = options->trace.threads = options->generate.threads =
        options->refine.threads = options->threads;
    options->binary.warnings = options->trace.warnings = warnings;
    options->generate.precise = options->refine.precise = options->precise;
    options->rules.repair_stacks = options->precise;
    options->generate.limits = options->rules.limits;
    options->generate.ignore_inlining = options->source == SOURCE_UNSYMBOLIZED && !options->precise;
    if (options->write.format == FORMAT_GCC) { // GCC knows neither contexts nor probes.
        options->generate.for_gcc = options->binary.ignore_probes = true;
        options->rules.ignore_stacks = options->rules.keep_all_samples = true;
    }
}

static bool is_wanted(const struct target *target)
{
    return target->named || target->sum.account.samples[SAMPLE_USED];
}

static int compare_discovered(const void *left, const void *right)
{
    const struct target *a = *(struct target *const *)left, *b = *(struct target *const *)right;
    int order = COMPARE(is_wanted(b), is_wanted(a));
    return order ? order : strcmp(a->path, b->path);
}

static void order_targets(struct gen_job *job)
{
    struct target **targets = job->targets.all.items;
    size_t count = job->targets.all.count, named = job->options.binary_count;
    if (count > named)
        sort_items((void *)(targets + named), count - named, sizeof *targets, compare_discovered);
    for (size_t i = 0; i < count; i++)
        job->binary_count += is_wanted(targets[i]);
}

uint64_t gen_unsymbolized_base(const struct gen_options *options, const struct binary *binary)
{
    const struct binary_info *info = binary_info(binary);
    if (options->absolute_addresses)
        return 0;
    return options->offsets_from_first_segment ? info->first_page : info->first_code_page;
}

static struct error *read_unsymbolized(const struct gen_options *options, struct binary_counts *sum)
{
    struct error *error =
        unsymbolized_read(options->inputs[0].path, gen_unsymbolized_base(options, sum->binary),
                          binary_info(sum->binary)->has_probes, &sum->counts);
    if (error)
        binary_warn_of_doubts(sum->binary);
    return error;
}

static struct error *open_and_count(struct gen_job *job)
{
    const struct gen_options *options = &job->options;
    TRY_ALLOC(job->targets.counter = counter_create(&options->rules, options->threads));
    for (size_t i = 0; i < options->binary_count; i++)
        TRY(targets_open(&job->targets, options->binaries[i]));
    gen_outcome_phase(job->outcome, "open binaries");
    if (options->source == SOURCE_RECORDINGS)
        TRY(gen_count_inputs(job));
    if (options->source == SOURCE_UNSYMBOLIZED && job->targets.all.count)
        TRY(read_unsymbolized(options, &job->targets.all.items[0]->sum));
    order_targets(job);
    return NULL;
}

struct error *gen_count(const struct gen_options *options, struct warnings *warnings,
                        struct gen_outcome *outcome, struct gen_job **out)
{
    TRY(check_options(options));
    TRY(gen_check_outputs(options));
    gen_outcome_phase(outcome, NULL);
    struct gen_job *job = malloc(sizeof *job);
    TRY_ALLOC(job);
    *job = (struct gen_job){.options = *options, .warnings = warnings, .outcome = outcome};
    gen_hand_down_options(&job->options, warnings);
    job->targets.options =
        (struct target_options){job->options.binary, options->all_binaries, options->kernel};
    struct error *error = open_and_count(job);
    if (error)
        gen_job_destroy(job);
    else
        *out = job;
    return error;
}

size_t gen_binary_count(const struct gen_job *job)
{
    return job->binary_count;
}

struct binary *gen_binary(const struct gen_job *job, size_t index)
{
    return job->targets.all.items[index]->sum.binary;
}

void gen_job_destroy(struct gen_job *job)
{
    counter_destroy(job->targets.counter);
    targets_deinit(&job->targets);
    names_deinit(&job->file_names);
    VEC_FREE(&job->files);
    free(job);
}

// DIRECTORY/NAME.prof, with a number after NAME if an earlier binary has that name too.
static struct error *name_output(const struct gen_job *job, struct binary_outcome *outcome)
{
    const char *directory = job->options.output, *name = basename(outcome->path);
    if (!has_several_outputs(&job->options)) {
        TRY_ALLOC(outcome->output = strdup(job->options.output));
        return NULL;
    }
    if (mkdir(directory, 0777) && errno != EEXIST)
        return error_from_errno(directory, "make the directory for the profiles");
    unsigned namesakes = 0;
    for (const struct binary_outcome *other = job->outcome->binaries.items; other < outcome;
         other++)
        namesakes += other->output && !strcmp(basename(other->path), name);
    const char *suffix = job->options.product == PRODUCT_COUNTS ? "counts" : "prof";
    char *output;
    TRY_ALLOC((namesakes ? asprintf(&output, "%s/%s.%u.%s", directory, name, namesakes + 1, suffix)
                         : asprintf(&output, "%s/%s.%s", directory, name, suffix)) >= 0);
    outcome->output = output;
    return NULL;
}

static struct error *finish_target(struct gen_job *job, struct target *target,
                                   struct binary_outcome *outcome)
{
    if (job->options.source == SOURCE_RECORDINGS)
        TRY(gen_diagnose(job, target));
    TRY(name_output(job, outcome));
    struct error *error = gen_produce(job, target, outcome);
    if (error) {
        free(outcome->output);
        outcome->output = NULL;
    }
    return error;
}

// One binary that gives no profile does not keep the others from theirs.
static struct error *finish_targets(struct gen_job *job)
{
    struct target **targets = job->targets.all.items;
    size_t written = 0;
    struct error *failure = NULL;
    for (size_t i = 0; i < job->binary_count; i++) {
        struct binary_outcome outcome;
        struct error *error = gen_start_outcome(targets[i], &outcome);
        if (error || !VEC_PUSH(&job->outcome->binaries, outcome)) {
            binary_outcome_deinit(&outcome);
            return first_error(failure, error ? error : error_no_memory());
        }
        error = finish_target(job, targets[i], &VEC_LAST(&job->outcome->binaries));
        written += !error;
        if (error && (failure || (!targets[i]->named && error->kind == ERROR_BAD_DATA))) {
            warnings_add(job->warnings, "%s", error->message);
            error_free(error);
        } else if (error) {
            failure = error;
        }
    }
    return failure || written ? failure : gen_diagnose_nothing_found(job);
}

struct error *gen_run(const struct gen_options *options, struct warnings *warnings,
                      struct gen_outcome *outcome)
{
    struct gen_job *job;
    TRY(gen_count(options, warnings, outcome, &job));
    struct error *error = finish_targets(job);
    // The account says most when there is no profile.
    if (options->stats && outcome->has_account)
        error = first_error(error, gen_outcome_write_stats(outcome, options->stats));
    gen_job_destroy(job);
    return error;
}
