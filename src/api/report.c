#include "api/report.h"

#include "api/gen.h"
#include "api/merge_sum.h"
#include "format/demangle.h"
#include "report/page.h"

struct job {
    const struct report_options *options;
    struct warnings *warnings;
    struct profile *profiles[EDITIONS];
    struct spellings spellings[EDITIONS];
    struct model model;
    struct binary *binary;
    struct listings listings;
    struct page_input page;
};

static struct error *add_profile(struct job *job, enum edition edition, const char *path)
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

static struct error *add_binary(struct job *job)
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

static struct error *run_passes(struct job *job)
{
    const struct report_options *options = job->options;
    if (!options->binary && (options->source_directory || options->debug_binary))
        return error_new(ERROR_USAGE, "source lines need the profiled program; add --binary=FILE");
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
    struct job job = {.options = options, .warnings = warnings};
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
