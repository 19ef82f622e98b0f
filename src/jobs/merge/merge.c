#include "jobs/merge/merge.h"

#include "format/frames.h"
#include "jobs/merge/lists.h"
#include "jobs/merge/sum.h"
#include "profile/layout.h"
#include "profile/order.h"
#include "profile/trim.h"

#include <regex.h>

struct pattern {
    bool compiled;
    regex_t regex;
    uint64_t guid; // Of its text, which so finds a function that has only its MD5 name.
};

struct merge {
    const struct merge_options *options;
    struct warnings *warnings;
    struct pattern keep, drop;
    struct renaming renaming;
    struct names new_names;
    struct matching matching;
    struct profile *profile;
    struct records records;
    struct frames frames;
    struct buffer text;
};

static bool is_given(const char *text)
{
    return text && *text;
}

// A name mangled for Windows starts with '?', which no regular expression does.
static const char *quote_if_mangled(const char *text, struct buffer *quoted)
{
    if (*text != '?')
        return text;
    quoted->count = 0;
    for (; *text; text++) {
        if (*text == '?' || *text == '$')
            buffer_char(quoted, '\\');
        buffer_char(quoted, *text);
    }
    return buffer_string(quoted);
}

static struct error *compile(struct merge *m, struct pattern *pattern, const char *text)
{
    if (!is_given(text))
        return NULL;
    const char *expression = quote_if_mangled(text, &m->text);
    TRY_ALLOC(!m->text.failed);
    int status = regcomp(&pattern->regex, expression, REG_EXTENDED | REG_NOSUB);
    if (status) {
        char reason[100];
        regerror(status, &pattern->regex, reason, sizeof reason);
        return error_new(ERROR_USAGE,
                         "'%s' is not a regular expression: %s; put a backslash before "
                         "each special character that is meant literally",
                         text, reason);
    }
    pattern->compiled = true;
    pattern->guid = guid_of(text, strlen(text));
    return NULL;
}

static bool matches(const struct pattern *pattern, const struct context *context, const char *text)
{
    const struct name *function = context->function;
    if (function->guid_only && !context->parent->parent && name_guid(function) == pattern->guid)
        return true;
    return !regexec(&pattern->regex, text, 0, NULL, 0);
}

static struct error *filter_functions(struct merge *m)
{
    if (!m->keep.compiled && !m->drop.compiled)
        return NULL;
    TRY(profile_list_records(m->profile, &m->records));
    size_t kept = 0;
    for (size_t i = 0; i < m->records.count; i++) {
        struct context *context = m->records.items[i].context;
        TRY_ALLOC(frames_of(context, &m->frames));
        m->text.count = 0;
        buffer_frames(&m->text, &m->frames, NULL);
        const char *text = buffer_string(&m->text);
        TRY_ALLOC(!m->text.failed);
        if ((!m->keep.compiled || matches(&m->keep, context, text)) &&
            !(m->drop.compiled && matches(&m->drop, context, text)))
            kept++;
        else
            profile_remove_record(m->profile, context);
    }
    if (m->records.count && !kept)
        warnings_add(m->warnings,
                     "%s: the filters leave no function; match them against the "
                     "mangled names that 'csprof show' prints",
                     m->options->output);
    return NULL;
}

static struct error *trim_cold(struct profile *profile, const struct merge_options *options)
{
    bool merge = options->merge_cold && profile->flat_contexts;
    if (!merge && !options->trim_cold)
        return NULL;
    struct thresholds thresholds;
    TRY(profile_thresholds(profile, !options->write.summary_by_context, &options->thresholds,
                           &thresholds));
    struct trim_options trim = {.threshold = thresholds.cold,
                                .merge = merge,
                                .depth = options->cold_depth,
                                .trim = options->trim_cold};
    return profile_trim_cold(profile, &trim);
}

static struct error *convert_layout(struct profile *profile, const struct merge_options *options)
{
    if (options->layout == LAYOUT_NEST)
        TRY(profile_nest(profile, &(struct nest_options){.merged_bases = options->merged_bases}));
    else if (options->layout == LAYOUT_FLAT)
        TRY(profile_flatten(profile));
    else if (options->layout == LAYOUT_CONTEXTS)
        TRY(profile_unnest(profile));
    return options->keep_attributes ? NULL : profile_clear_attributes(profile);
}

static struct error *run_passes(struct merge *m, const struct merge_inputs *inputs)
{
    const struct merge_options *options = m->options;
    TRY(compile(m, &m->keep, options->keep_pattern));
    TRY(compile(m, &m->drop, options->drop_pattern));
    if (is_given(options->renaming_path))
        TRY(read_renaming(options->renaming_path, &m->renaming, &m->new_names));
    struct binary_options opening = {.threads = options->threads, .warnings = m->warnings};
    m->matching.account = options->match_account;
    if (options->match_path)
        TRY(matching_init(&m->matching, options->match_path, options->write.format == FORMAT_GCC,
                          &opening));
    TRY(sum_inputs(inputs, options, m->renaming.count ? &m->renaming : NULL,
                   options->match_path ? &m->matching : NULL, m->warnings, &m->profile));
    TRY(trim_cold(m->profile, options));
    TRY(convert_layout(m->profile, options));
    TRY(filter_functions(m));
    if (is_given(options->symbols_path))
        TRY(read_symbol_list(options->symbols_path, m->profile));
    m->profile->partial = options->partial;
    if (m->profile->saturated)
        warn_of_saturation(m->warnings, options->output);
    if (options->merged_bases && options->layout == LAYOUT_NEST && !m->profile->preinlined &&
        options->write.format != FORMAT_TEXT)
        warnings_add(m->warnings,
                     "%s: only text marks the inlinees that are in base profiles too, unless the "
                     "profile is pre-inlined; add --text if it is to be converted back",
                     options->output);
    if (options->size_limit)
        TRY(profile_trim_to_size(m->profile, options->size_limit, options->output, &options->write,
                                 m->warnings));
    return profile_write(m->profile, options->output, &options->write, m->warnings);
}

struct error *merge_profiles(const struct merge_inputs *inputs, const struct merge_options *options,
                             struct warnings *warnings)
{
    struct merge m = {.options = options, .warnings = warnings};
    struct error *error = run_passes(&m, inputs);
    if (m.keep.compiled)
        regfree(&m.keep.regex);
    if (m.drop.compiled)
        regfree(&m.drop.regex);
    renaming_deinit(&m.renaming);
    names_deinit(&m.new_names);
    matching_deinit(&m.matching);
    profile_destroy(m.profile);
    VEC_FREE(&m.records);
    VEC_FREE(&m.frames);
    buffer_deinit(&m.text);
    return error;
}
