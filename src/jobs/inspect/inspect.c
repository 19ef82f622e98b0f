#include "base/file_kind.h"
#include "base/numbers.h"
#include "jobs/inspect/kinds.h"

struct error *inspection_advise(struct inspection *inspection, const char *text)
{
    const char *copy = arena_string(&inspection->arena, text, strlen(text));
    TRY_ALLOC(copy && VEC_PUSH(&inspection->advice, copy));
    return NULL;
}

struct error *inspection_refuse(struct inspection *inspection, const char *text)
{
    inspection->unfit = true;
    return inspection_advise(inspection, text);
}

struct error *inspection_refuse_for(struct inspection *inspection, struct error *error)
{
    if (error->kind != ERROR_BAD_DATA && error->kind != ERROR_UNSUPPORTED)
        return error;
    struct error *outcome = inspection_refuse(inspection, error->message);
    error_free(error);
    return outcome;
}

static struct error *judge_recording(struct inspection *out)
{
    const struct trace_summary *summary = &out->recording;
    uint64_t usable = summary->samples;
    for (size_t reason = 0; reason < TRACE_DROP_COUNT; reason++)
        usable -= MIN(usable, summary->dropped[reason]);
    if (!usable)
        return inspection_refuse(out,
                                 summary->dropped[TRACE_DROP_OTHER_EVENT]
                                     ? "the best event has no samples; name another with --event"
                                     : "it has no usable samples; record for longer, or with a "
                                       "shorter period");
    if (summary->shape.branch_filter != BRANCHES_ALL)
        return inspection_refuse(out, "its branch stacks leave branches out, so they do not show "
                                      "what code ran; record with `perf record -b`, and for call "
                                      "stacks add --call-graph fp");
    if (!summary->shape.has_branches)
        TRY(inspection_advise(out, "it has no branch stacks, which exact counts need; record with "
                                   "`csprof record` or `perf record -b`"));
    if (!summary->shape.has_stacks)
        TRY(inspection_advise(out, "it has no call stacks, so its profile has no calling contexts; "
                                   "add -g to `perf record`"));
    return NULL;
}

static struct error *inspect_recording(const char *path, const struct inspect_options *options,
                                       struct inspection *out)
{
    struct trace_options reading = {.threads = options->threads, .warnings = options->warnings};
    struct error *error = trace_read(path, &reading, &(struct trace_consumer){0}, &out->recording);
    if (!error)
        return judge_recording(out);
    bool read_to_end = out->recording.samples > 2 * out->recording.dropped[TRACE_DROP_MALFORMED];
    return read_to_end ? inspection_refuse_for(out, error) : error;
}

// What cannot be looked at twice, such as a pipe, is taken for a recording.
static struct error *find_kind(const char *path, enum inspected_kind *kind)
{
    enum file_kind file;
    if (!file_kind_at(path, &file))
        return NULL;
    switch (file) {
    case FILE_PERF_DATA:
    case FILE_PERF_SCRIPT:
    case FILE_OTHER_TEXT:
        return NULL;
    case FILE_ELF:
    case FILE_ELF_OBJECT:
    case FILE_ELF_CORE:
        *kind = INSPECTED_BINARY;
        return NULL;
    case FILE_COUNTS:
        *kind = INSPECTED_COUNTS;
        return NULL;
    default:
        *kind = INSPECTED_PROFILE;
        return file_is_profile(file) ? NULL : error_wrong_file(path, file, WANTED_INSPECTABLE);
    }
}

struct error *inspect(const char *path, const struct inspect_options *options,
                      struct inspection *out)
{
    *out = (struct inspection){.kind = INSPECTED_RECORDING};
    TRY(find_kind(path, &out->kind));
    if (out->kind == INSPECTED_PROFILE)
        return inspect_profile(path, options, out);
    if (options->binary)
        warnings_add(options->warnings, "%s: this is no profile, so --binary is ignored", path);
    if (out->kind == INSPECTED_COUNTS)
        return inspect_counts(path, out);
    return out->kind == INSPECTED_BINARY ? inspect_binary(path, options, out)
                                         : inspect_recording(path, options, out);
}

void inspection_deinit(struct inspection *inspection)
{
    trace_summary_deinit(&inspection->recording);
    VEC_FREE(&inspection->advice);
    arena_deinit(&inspection->arena);
}
