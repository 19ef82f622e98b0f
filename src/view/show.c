#include "view/show.h"

#include "view/view.h"

struct showing {
    const char *path;
    const struct show_options *options;
    struct warnings *warnings;
    struct file_facts facts;
    struct view view;
};

struct error *show_check_options(const struct show_options *options)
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

static struct error *show_function(struct showing *showing, const char *wanted)
{
    struct view *view = &showing->view;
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
    warnings_add(showing->warnings, "%s: no top-level profile is named '%s'; %s", showing->path,
                 wanted,
                 flat ? "pick flat contexts with 'csprof merge --text --function=REGEX'"
                      : "give the whole name, as the profile spells it");
    return view_dump(view, NULL);
}

static struct error *show_records(struct showing *showing)
{
    struct view *view = &showing->view;
    switch (showing->options->format) {
    case SHOW_JSON:
        return view_json(view);
    case SHOW_PPROF:
        return view_pprof(view);
    case SHOW_FOLDED:
        return view_folded_stacks(view);
    default:
        if (showing->options->function)
            return show_function(showing, showing->options->function);
        for (size_t i = 0; i < view->records.count; i++)
            TRY(view_dump(view, view->records.items[i].context));
        return NULL;
    }
}

static struct error *show_tables(struct showing *showing)
{
    const struct show_options *options = showing->options;
    struct summary *summary = &showing->facts.summary;
    bool hot_functions = options->hot_functions || options->hot_limit;
    if (options->symbols)
        TRY(view_symbols(&showing->view));
    if ((options->summary || hot_functions) && !showing->facts.has_summary)
        TRY(profile_summarize(showing->view.profile, !options->summary_by_context, summary));
    if (showing->view.profile->saturated || summary->saturated)
        warn_of_saturation(showing->warnings, showing->path);
    if (options->summary)
        view_summary(&showing->view, summary);
    return hot_functions ? view_hot_functions(&showing->view, summary, options->hot_limit) : NULL;
}

static struct error *show_parts(struct showing *showing)
{
    if (!showing->options->sections_only) {
        TRY(show_records(showing));
        return show_tables(showing);
    }
    if (showing->facts.section_count)
        view_sections(&showing->view, &showing->facts);
    else
        warnings_add(showing->warnings,
                     "%s: nothing to show, as only ext-binary files have sections", showing->path);
    return NULL;
}

struct error *show_profile(const char *path, const struct profile *profile,
                           const struct file_facts *facts, const struct show_options *options,
                           struct warnings *warnings, struct output *out)
{
    struct showing showing = {
        .path = path, .options = options, .warnings = warnings, .facts = *facts};
    struct error *error = view_init(&showing.view, profile, out, options->demangle);
    if (!error)
        error = show_parts(&showing);
    return view_finish(&showing.view, error);
}
