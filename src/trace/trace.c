#include "trace/trace.h"

#include "base/file_kind.h"
#include "base/parallel.h"
#include "trace/file_list.h"
#include "trace/filter.h"
#include "trace/formats.h"

// Text that shows no sign of `perf script` may still be its list of plain addresses, and its
// comments may be longer than the head.
static bool may_be_perf_script(enum file_kind kind)
{
    return kind == FILE_PERF_SCRIPT || kind == FILE_OTHER_TEXT || kind == FILE_BLANK;
}

static struct error *check_kind(const char *path, enum file_kind kind, enum trace_format format)
{
    if (format == TRACE_PERF_DATA && kind != FILE_PERF_DATA)
        return error_wrong_file(path, kind, WANTED_PERF_DATA);
    if (format == TRACE_PERF_SCRIPT && !may_be_perf_script(kind))
        return error_wrong_file(path, kind, WANTED_PERF_SCRIPT);
    if (kind != FILE_PERF_DATA && !may_be_perf_script(kind))
        return error_wrong_file(path, kind, WANTED_RECORDING);
    return NULL;
}

static struct error *read_recording(struct trace_reader *reader, const char *path)
{
    if (reader->options.pid)
        TRY(pid_list_check(reader->options.pid));
    TRY(source_open(&reader->source, path));
    const struct part *first = &reader->source.parts.items[0];
    reader->path = first->path;
    enum file_kind kind = file_kind_of(first->head);
    TRY(check_kind(reader->path, kind, reader->options.format));
    TRY(reader_add_lanes(reader));
    reader->summary->shape.format = kind == FILE_PERF_DATA ? TRACE_PERF_DATA : TRACE_PERF_SCRIPT;
    return kind == FILE_PERF_DATA ? perf_data_read(reader) : perf_script_read(reader);
}

static struct error *with_contents(struct error *refusal, const struct trace_summary *summary)
{
    struct buffer list = {0};
    list_mapped_files(&list, summary->samples, summary->files, summary->file_count);
    struct error *error = error_new(refusal->kind, "%s%s", refusal->message, buffer_string(&list));
    buffer_deinit(&list);
    error_free(refusal);
    return error;
}

struct error *trace_read(const char *path, const struct trace_options *options,
                         const struct trace_consumer *consumer, struct trace_summary *summary)
{
    *summary = (struct trace_summary){0};
    struct trace_reader reader = {
        .options = *options,
        .consumer = consumer,
        .summary = summary,
        .history = {.consumer = consumer,
                    .pid_filter = options->pid,
                    .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    reader.options.threads = MIN(MAX(options->threads, 1), MAX_THREADS);
    struct error *error = read_recording(&reader, path);
    if (reader.refusal)
        error = first_error(with_contents(reader.refusal, summary), error);
    reader_deinit(&reader);
    return error;
}

void trace_summary_deinit(struct trace_summary *summary)
{
    arena_deinit(&summary->arena);
    *summary = (struct trace_summary){0};
}
