#include "trace/data_access.h"

#include "base/file_kind.h"
#include "trace/filter.h"
#include "trace/script_record.h"
#include "trace/stream.h"

#include <inttypes.h>

struct dump {
    const struct data_access_consumer *consumer;
    struct source source;
    struct history history;
    uint64_t accesses, malformed;
};

static struct error *add_access(struct dump *dump, int32_t pid, struct data_access access)
{
    dump->accesses++;
    if (dump->history.pid_filter && !pid_list_has(dump->history.pid_filter, pid))
        return NULL;
    struct snapshot snapshot;
    TRY(history_settle(&dump->history, UINT64_MAX));
    TRY(history_snapshot(&dump->history, pid, pid, LAST_MOMENT, UINT64_MAX, &snapshot));
    for (uint32_t i = 0; i < snapshot.windows.count; i++)
        if (access.ip - snapshot.windows.items[i].start < snapshot.windows.items[i].size)
            access.window = &snapshot.windows.items[i];
    return dump->consumer->consume(dump->consumer->context, &access);
}

// perf dumps the records in time order.
static struct error *read_record(struct dump *dump, struct line line, uint64_t position)
{
    int32_t pid;
    struct data_access access = {0};
    enum line_status status = line_parse_access(line, &pid, &access.ip, &access.data);
    if (status == LINE_PARSED)
        return add_access(dump, pid, access);
    struct change change = {.when = position};
    uint8_t build_id[MAX_TEXT_BUILD_ID];
    if (status == LINE_IGNORED)
        status = line_parse_change(line, &change, build_id);
    dump->malformed += status == LINE_MALFORMED;
    return status == LINE_PARSED ? history_note(&dump->history, change) : NULL;
}

static struct error *frame(void *context, struct stream *stream, struct stream_block *block)
{
    char *text = (char *)block->data;
    text[block->size] = '\n';
    const char *end = text + block->size;
    const char *limit = block->ends_part ? end : memrchr(text, '\n', block->size);
    if (!limit || end - limit > MAX_CARRY)
        return line_too_long(block->part->path, block->offset);
    stream_carry(stream, (const uint8_t *)limit, (size_t)(end - limit));
    for (const char *at = text; (at = after_record_keyword(at, limit));) {
        uint64_t position = block->offset + (uint64_t)(at - text);
        TRY(read_record(context, take_line(&at, limit), position));
    }
    return NULL;
}

static struct error *read_dump(struct dump *dump, const char *path, struct warnings *warnings)
{
    TRY(source_open(&dump->source, path));
    TRY(stream_run(&dump->source, &(struct stream_format){.context = dump, .frame = frame},
                   &(struct trace_options){.threads = 1}));
    enum file_kind kind = file_kind_of(dump->source.parts.items[0].head);
    if (!dump->accesses && kind != FILE_PERF_SCRIPT && kind != FILE_OTHER_TEXT)
        return error_wrong_file(path, kind, WANTED_PERF_DUMP);
    if (!dump->accesses)
        return error_new(ERROR_BAD_DATA,
                         "%s: no sample here has a data address; record with `perf record -d`, and "
                         "pass the output of `perf report -D`",
                         path);
    if (dump->malformed)
        warnings_add(warnings,
                     "%s: %" PRIu64 " records are damaged or have no data address, and are left "
                     "out; pass the unchanged output of `perf report -D`",
                     path, dump->malformed);
    return NULL;
}

struct error *data_accesses_read(const char *path, const struct trace_options *options,
                                 const struct data_access_consumer *consumer)
{
    if (options->pid)
        TRY(pid_list_check(options->pid));
    struct trace_consumer binder = {.context = consumer->context, .bind = consumer->bind};
    struct dump dump = {
        .consumer = consumer,
        .history = {.consumer = &binder,
                    .pid_filter = options->pid,
                    .pooled = true,
                    .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    struct error *error = read_dump(&dump, path, options->warnings);
    history_deinit(&dump.history);
    source_close(&dump.source);
    return error;
}
