#include "jobs/report.h"

#include "format/demangle.h"
#include "jobs/gen/gen.h"
#include "jobs/merge/sum.h"
#include "jobs/overwrite.h"
#include "report/page.h"

#include <sys/stat.h>

struct report_job {
    const struct report_options *options;
    struct warnings *warnings;
    struct profile *profiles[EDITIONS];
    struct spellings spellings[EDITIONS];
    struct model model;
    struct binary *binary;
    struct listings listings;
    struct page_input page;
};

static struct error *add_profile(struct report_job *job, enum edition edition, const char *path)
{
    static const struct gen_options gen = GEN_DEFAULTS;
    TRY(profile_read(path, NULL, &job->profiles[edition]));
    struct profile *profile = job->profiles[edition];
    if (edition == EARLIER && profile->root.children.count &&
        job->profiles[CURRENT]->root.children.count)
        TRY(check_same_kind(profile, path, job->profiles[CURRENT], job->options->profile,
                            "compare"));
    job->page.paths[edition] = path;
    job->page.wanted_density = gen.density_threshold;
    TRY(profile_density(profile, gen.refine.density_cutoff, &job->page.density[edition]));
    TRY(spellings_init(&job->spellings[edition], &profile->names, true));
    return model_add(&job->model, edition, profile, job->spellings[edition].by_id);
}

static struct error *add_binary(struct report_job *job)
{
    const struct report_options *options = job->options;
    bool by_probes = job->profiles[CURRENT]->probe_based;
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
                         options->binary, options->profile);
    job->page.listings = &job->listings;
    return listings_find(&job->listings, job->binary, &job->model, options->threads);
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
    if (options->base && !strcmp(options->base, "-") && !strcmp(options->profile, "-"))
        return error_new(ERROR_USAGE, "standard input holds only one profile; give --base a file");
    const char *inputs[] = {options->profile, options->base, options->binary,
                            options->debug_binary};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        TRY(check_not_overwritten(inputs[i], options->output));
    return NULL;
}

static struct error *run_passes(struct report_job *job)
{
    const struct report_options *options = job->options;
    TRY(check_options(options));
    TRY(add_profile(job, CURRENT, options->profile));
    if (options->base)
        TRY(add_profile(job, EARLIER, options->base));
    if (options->binary)
        TRY(add_binary(job));
    struct output output;
    TRY(output_open(&output, options->output));
    return output_close(&output, page_write(&job->page, &output, job->warnings));
}

struct error *write_report(const struct report_options *options, struct warnings *warnings)
{
    struct report_job job = {.options = options, .warnings = warnings};
    job.page.model = &job.model;
    job.page.source_directory = options->source_directory;
    struct error *error = run_passes(&job);
    listings_deinit(&job.listings);
    binary_close(job.binary);
    model_deinit(&job.model);
    for (enum edition edition = CURRENT; edition < EDITIONS; edition++) {
        spellings_deinit(&job.spellings[edition]);
        profile_destroy(job.profiles[edition]);
    }
    return error;
}
