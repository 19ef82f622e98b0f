#include "jobs/report/report.h"

#include "jobs/merge/sum.h"
#include "jobs/overwrite.h"
#include "jobs/report/subject.h"

#include <sys/stat.h>

struct report_job {
    const struct report_options *options;
    struct warnings *warnings;
    struct subject subjects[EDITIONS];
    struct model model;
    struct binary *binary; // Unless the current subject has opened it.
    struct listings listings;
    struct page_input page;
};

static struct error *add_subject(struct report_job *job, enum edition edition,
                                 struct subject_files files)
{
    struct subject *subject = &job->subjects[edition];
    TRY(subject_load(subject, files, job->options, job->warnings));
    const struct subject *current = &job->subjects[CURRENT];
    const struct profile *old = subject->made.profile, *new = current->made.profile;
    if (edition == EARLIER && old->root.children.count && new->root.children.count)
        TRY(check_same_kind(old, subject->page.path, new, current->page.path, "compare"));
    job->page.editions[edition] = subject->page;
    return model_add(&job->model, edition, subject->shown, subject->spellings.by_id);
}

static struct error *open_binary(struct report_job *job)
{
    const struct report_options *options = job->options;
    bool by_probes = job->model.profiles[CURRENT]->probe_based;
    struct binary_options open = {.debug_path = options->debug_binary,
                                  .ignore_probes = !by_probes,
                                  .threads = options->threads,
                                  .warnings = job->warnings};
    TRY(binary_open(options->binary, &open, &job->binary));
    TRY(binary_check_usable(job->binary));
    if (by_probes && !binary_info(job->binary)->has_probes)
        return error_new(ERROR_BAD_DATA,
                         "%s: has no probes, but %s is probe-based; give the binary that was "
                         "profiled",
                         options->binary, options->inputs[0]);
    return NULL;
}

static struct error *find_listings(struct report_job *job)
{
    const struct gen_job *counted = job->subjects[CURRENT].job;
    if (!counted)
        TRY(open_binary(job));
    job->page.listings = &job->listings;
    return listings_find(&job->listings, counted ? gen_binary(counted, 0) : job->binary,
                         &job->model, job->options->threads);
}

static struct error *check_options(const struct report_options *options)
{
    if (!options->binary && (options->source_directory || options->debug_binary))
        return error_new(ERROR_USAGE, "source lines need the profiled program; add --binary=FILE");
    struct stat status;
    if (options->source_directory &&
        (stat(options->source_directory, &status) || !S_ISDIR(status.st_mode)))
        return error_new(ERROR_USAGE,
                         "%s: no such directory; --source-dir takes the source's folder",
                         options->source_directory);
    if (options->base && !strcmp(options->base, "-") && !strcmp(options->inputs[0], "-"))
        return error_new(ERROR_USAGE, "standard input holds only one profile; give --base a file");
    if (options->base_binary && !options->base)
        return error_new(ERROR_USAGE, "--base-binary is the program of a base; add --base=OLD");
    for (size_t i = 0; i < options->input_count; i++)
        TRY(check_not_overwritten(options->inputs[i], options->output));
    const char *inputs[] = {options->base, options->base_binary, options->binary,
                            options->debug_binary};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        TRY(check_not_overwritten(inputs[i], options->output));
    return NULL;
}

static struct subject_files base_files(const struct report_options *options)
{
    if (options->base_binary)
        return (struct subject_files){&options->base, 1, .binary = options->base_binary};
    return (struct subject_files){&options->base, 1, options->binary, options->debug_binary};
}

static struct error *tell_account(const struct report_job *job, struct gen_outcome *outcome)
{
    const struct subject *subject = &job->subjects[CURRENT];
    if (!subject->job)
        return NULL;
    TRY_ALLOC(VEC_PUSH(&outcome->binaries, subject->made.outcome));
    struct binary_outcome *told = &VEC_LAST(&outcome->binaries);
    told->path = strdup(told->path);
    told->output = told->path ? strdup(job->options->output) : NULL;
    TRY_ALLOC(told->output);
    outcome->has_account = true;
    return NULL;
}

static struct error *run_passes(struct report_job *job, struct gen_outcome *outcome)
{
    const struct report_options *options = job->options;
    TRY(check_options(options));
    TRY(add_subject(job, CURRENT,
                    (struct subject_files){options->inputs, options->input_count, options->binary,
                                           options->debug_binary}));
    if (options->base)
        TRY(add_subject(job, EARLIER, base_files(options)));
    if (options->binary)
        TRY(find_listings(job));
    TRY(tell_account(job, outcome));
    struct output output;
    TRY(output_open(&output, options->output));
    return output_close(&output, page_write(&job->page, &output, job->warnings));
}

struct error *write_report(const struct report_options *options, struct warnings *warnings,
                           struct gen_outcome *outcome)
{
    static const struct gen_options gen = GEN_DEFAULTS;
    struct report_job job = {.options = options, .warnings = warnings};
    job.page = (struct page_input){.model = &job.model,
                                   .wanted_density = gen.density_threshold,
                                   .source_directory = options->source_directory};
    struct error *error = run_passes(&job, outcome);
    if (error)
        gen_outcome_deinit(outcome);
    listings_deinit(&job.listings);
    binary_close(job.binary);
    model_deinit(&job.model);
    for (enum edition edition = CURRENT; edition < EDITIONS; edition++)
        subject_deinit(&job.subjects[edition]);
    return error;
}
