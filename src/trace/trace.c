#include "trace/trace.h"

#include "base/file_kind.h"
#include "base/parallel.h"
#include "trace/file_list.h"
#include "trace/filter.h"
#include "trace/formats.h"

#define PASS_A_RECORDING "pass the perf.data that `perf record` wrote, or the text of `perf script`"

// What is wrong with a file of this kind, or NULL.
static const char *complaint_about(enum file_kind kind, enum trace_format expected)
{
    switch (kind) {
    case FILE_PERF_DATA:
        return expected == TRACE_PERF_SCRIPT
                   ? "this is perf.data, not the text of `perf script`; pass it with --perfdata"
                   : NULL;
    case FILE_OTHER_TEXT:
        return expected == TRACE_PERF_DATA ? "this is text, not perf.data; if `perf script` wrote "
                                             "it, pass it with --perfscript"
                                           : NULL;
    case FILE_EMPTY:
        return "the file is empty; check that the command that should write it succeeded";
    case FILE_PERF_DATA_BIG_ENDIAN:
        return "this perf.data is from a big-endian machine; only little-endian x86-64 and AArch64 "
               "programs can be profiled";
    case FILE_ELF:
        return "this is an ELF binary, not a recording; pass it with --binary, and as the input "
               "the perf.data that `perf record` wrote";
    case FILE_PROFILE:
        return "this is a sample profile, not a recording; " PASS_A_RECORDING;
    case FILE_COUNTS:
        return "this is the output of `csprof count`, not a recording; pass its path to `csprof "
               "gen` without a flag";
    case FILE_COMPRESSED:
        return "this is a compressed file; decompress it, or pipe it in and name the input -";
    case FILE_UTF16:
        return "this text is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`";
    case FILE_CR_LINES:
        return "the lines end in a carriage return alone; convert them with `tr '\\r' '\\n'`";
    default:
        return "this is neither perf.data nor text; " PASS_A_RECORDING;
    }
}

static struct error *read_recording(struct trace_reader *reader, const char *path)
{
    if (reader->options.pid)
        TRY(pid_list_check(reader->options.pid));
    TRY(source_open(&reader->source, path));
    const struct part *first = &reader->source.parts.items[0];
    reader->path = first->path;
    enum file_kind kind = file_kind_of(first->head);
    const char *complaint = complaint_about(kind, reader->options.format);
    if (complaint)
        return error_new(kind == FILE_PERF_DATA_BIG_ENDIAN ? ERROR_UNSUPPORTED : ERROR_BAD_DATA,
                         "%s: %s", reader->path, complaint);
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
