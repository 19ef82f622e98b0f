#include "view/show.h"

#include "jobs/overwrite.h"
#include "view/view.h"

struct show_job {
    const char *path;
    const struct show_options *options;
    struct warnings *warnings;
    struct file_facts facts;
    struct view view;
};

static struct error *check_options(const struct show_options *options)
{
    if (options->function && options->format != SHOW_TEXT)
        return error_new(ERROR_USAGE, "--function works only with the text format; pick the "
                                      "functions with 'csprof merge --function' first");
    bool is_export = options->format == SHOW_PPROF || options->format == SHOW_FOLDED;
    if (is_export && (options->sections_only || options->symbols || options->summary ||
                      options->hot_functions || options->hot_limit))
        return error_new(ERROR_USAGE, "an export cannot hold tables; ask for them in another run");
    return NULL;
}

// A name that is known only by its GUID is found by the name or by that number.
static bool is_named(const struct view *view, const struct name *name, const char *wanted,
                     uint64_t guid)
{
    return !strcmp(name->text, wanted) || !strcmp(view_spelling(view, name)->text, wanted) ||
           (name->guid_only && name_guid(name) == guid);
}

static struct error *show_function(struct show_job *job, const char *wanted)
{
    struct view *view = &job->view;
    uint64_t guid = guid_of(wanted, strlen(wanted));
    bool flat = view->profile->flat_contexts;
    bool found = false;
    for (size_t i = 0; i < view->records.count && !flat; i++) {
        struct context *record = view->records.items[i].context;
        if (is_named(view, record->function, wanted, guid)) {
            TRY(view_dump(view, record));
            found = true;
        }
    }
    if (found)
        return NULL;
    warnings_add(job->warnings, "%s: no top-level profile is named '%s'; %s", job->path, wanted,
                 flat ? "pick flat contexts with 'csprof merge --text --function=REGEX'"
                      : "give the whole name, as the profile spells it");
    return view_dump(view, NULL);
}

static struct error *show_records(struct show_job *job)
{
    struct view *view = &job->view;
    switch (job->options->format) {
    case SHOW_JSON:
        return view_json(view);
    case SHOW_PPROF:
        return view_pprof(view);
    case SHOW_FOLDED:
        return view_folded_stacks(view);
    default:
        if (job->options->function)
            return show_function(job, job->options->function);
        for (size_t i = 0; i < view->records.count; i++)
            TRY(view_dump(view, view->records.items[i].context));
        return NULL;
    }
}

static struct error *show_tables(struct show_job *job)
{
    const struct show_options *options = job->options;
    struct summary *summary = &job->facts.summary;
    bool hot_functions = options->hot_functions || options->hot_limit;
    if (options->symbols)
        TRY(view_symbols(&job->view));
    if ((options->summary || hot_functions) && !job->facts.has_summary)
        TRY(profile_summarize(job->view.profile, !options->summary_by_context, summary));
    if (job->view.profile->saturated || summary->saturated)
        warn_of_saturation(job->warnings, job->path);
    if (options->summary)
        view_summary(&job->view, summary);
    return hot_functions ? view_hot_functions(&job->view, summary, options->hot_limit) : NULL;
}

static struct error *show_parts(struct show_job *job)
{
    if (!job->options->sections_only) {
        TRY(show_records(job));
        return show_tables(job);
    }
    if (job->facts.section_count)
        view_sections(&job->view, &job->facts);
    else
        warnings_add(job->warnings, "%s: nothing to show, as only ext-binary files have sections",
                     job->path);
    return NULL;
}

static struct error *show_to(struct show_job *job, const struct profile *profile, const char *path)
{
    struct output output;
    TRY(output_open(&output, path));
    struct error *error = view_init(&job->view, profile, &output, job->options->demangle);
    if (!error)
        error = show_parts(job);
    return output_close(&output, view_finish(&job->view, error));
}

struct error *show_profile(const char *path, const char *output_path,
                           const struct show_options *options, struct warnings *warnings)
{
    TRY(check_options(options));
    TRY(check_not_overwritten(path, output_path));
    struct show_job job = {.path = path, .options = options, .warnings = warnings};
    struct read_options read = options->read;
    read.facts = &job.facts;
    struct profile *profile;
    TRY(profile_read(path, &read, &profile));
    struct error *error = show_to(&job, profile, output_path);
    profile_destroy(profile);
    return error;
}
