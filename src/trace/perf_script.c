// Frames the text of `perf script`. It is in time order, so a position in it is a moment, and a
// chunk is released as soon as its own PERF_RECORD_ lines are noted. Only the first chunks may
// wait, until a line with branches has shown what the samples look like.
#include "base/file_kind.h"
#include "trace/formats.h"
#include "trace/script_record.h"
#include "trace/script_sample.h"

#include <inttypes.h>

// Text that has had no branches for this long is taken to have none.
enum { SHAPE_SEARCH = 8 << 20 };

struct perf_script {
    struct trace_reader *reader;
    struct script_decoder *decoders;
    bool shape_known;
    uint64_t first_damage;
};

static bool is_empty(struct line line)
{
    return skip_blanks(line.start) >= line.end;
}

// Whether the last line of a sample can be this one, and no line of that sample can follow.
static bool ends_sample(const struct perf_script *p, struct line line)
{
    uint64_t count;
    if (p->shape_known && !p->reader->summary->shape.has_stacks)
        return !line_is_count(line, &count);
    return is_empty(line) || line_find_branches(line);
}

// The size of the whole samples that `text` starts with. 0 if not even a line ends near its end.
static size_t find_cut(const struct perf_script *p, const char *text, size_t size)
{
    const char *last = memrchr(text, '\n', size), *limit = text + size;
    if (!last || limit - last > MAX_CARRY)
        return 0;
    for (const char *end = last; end && limit - end <= MAX_CARRY;) {
        const char *before = memrchr(text, '\n', (size_t)(end - text));
        const char *start = before ? before + 1 : text;
        if (ends_sample(p, take_line(&start, limit)))
            return (size_t)(end + 1 - text);
        end = before;
    }
    return (size_t)(last + 1 - text);
}

static bool is_frame(struct line line)
{
    uint64_t count;
    return !line_is_count(line, &count) && line_parse_columns(line, true).starts_hex;
}

// With branches, there are stacks if a frame comes right before a line of them. An ip alone is a
// sample without branches, so only a tab or the lack of an ip on the next line makes it a frame.
static void find_shape(struct perf_script *p, const char *at, const char *limit)
{
    struct trace_shape *shape = &p->reader->summary->shape;
    bool after_frame = false, after_tab = false;
    for (int lines_of_branches = 0; at < limit && lines_of_branches < BATCH_SIZE;) {
        struct line line = take_line(&at, limit);
        const char *word = skip_blanks(line.start);
        const char *branches = *word == '#' ? NULL : line_find_branches(line);
        if (branches) {
            shape->has_stacks &= shape->has_branches; // Forget the stacks of samples without any.
            shape->has_stacks |= after_frame && (after_tab || branches == word);
            shape->has_branches = p->shape_known = true;
            lines_of_branches++;
        }
        after_frame = !branches && is_frame(line);
        after_tab = *line.start == '\t';
        shape->has_stacks |= !shape->has_branches && after_frame && after_tab;
    }
}

static struct error *note_changes(struct perf_script *p, const char *text, size_t size,
                                  uint64_t position)
{
    for (const char *at = text; (at = after_record_keyword(at, text + size));) {
        const char *before = memrchr(text, '\n', (size_t)(at - text));
        bool comment = *skip_blanks(before ? before + 1 : text) == '#';
        struct change change = {.when = position + (uint64_t)(at - text)};
        struct line line = take_line(&at, text + size);
        uint8_t build_id[MAX_TEXT_BUILD_ID];
        enum line_status status =
            comment ? LINE_IGNORED : line_parse_change(line, &change, build_id);
        if (status == LINE_PARSED)
            TRY(history_note(&p->reader->history, change));
        if (status == LINE_MALFORMED)
            p->first_damage = MIN(p->first_damage, (uint64_t)change.when);
    }
    return history_settle(&p->reader->history, UINT64_MAX);
}

static struct error *frame(void *context, struct stream *stream, struct stream_block *block)
{
    struct perf_script *p = context;
    char *text = (char *)block->data;
    text[block->size] = '\n';
    size_t size = block->ends_part ? block->size : find_cut(p, text, block->size);
    if (block->size - size > MAX_CARRY)
        return line_too_long(p->reader->path, block->offset);
    stream_carry(stream, block->data + size, block->size - size);
    TRY(note_changes(p, text, size, block->offset));
    if (!p->shape_known)
        find_shape(p, text, text + size);
    p->shape_known |= block->ends_part || block->offset >= SHAPE_SEARCH;
    if (size)
        TRY(stream_submit(stream, block, (struct chunk){block->data, size, block->offset, 0, 0}));
    return p->shape_known ? stream_release(stream, 1, p->reader->history.applied) : NULL;
}

static struct error *decode(void *context, unsigned worker, const struct chunk *chunk)
{
    const struct perf_script *p = context;
    struct script_decoder decoder = p->decoders[worker]; // A copy shares no cache line.
    struct error *error = script_decode(&decoder, chunk);
    p->decoders[worker] = decoder;
    return error;
}

static struct error *line_number_at(const struct part *part, uint64_t position, uint64_t *number)
{
    char text[16 << 10];
    *number = 1;
    for (uint64_t at = 0; at < position; at += sizeof text) {
        size_t size = MIN(sizeof text, position - at);
        TRY(part_read_all(part, at, text, size));
        for (const char *c = text; (c = memchr(c, '\n', (size_t)(text + size - c))); c++)
            ++*number;
    }
    return NULL;
}

static struct error *warn_of_damage(const struct perf_script *p)
{
    const struct trace_reader *reader = p->reader;
    const struct part *part = &reader->source.parts.items[0];
    uint64_t place = MIN(reader_first_damage(reader), p->first_damage);
    if (place == UINT64_MAX)
        return NULL;
    if (part->seekable)
        TRY(line_number_at(part, place, &place));
    warnings_add(reader->options.warnings,
                 "%s: %s %" PRIu64 ": the first text that is damaged or not from `perf script`; "
                 "such text is left out. Keep perf's messages out of the file, or pass the "
                 "perf.data itself",
                 reader->path, part->seekable ? "line" : "byte", place);
    return NULL;
}

static struct error *without_samples(const struct trace_reader *reader)
{
    enum file_kind kind = file_kind_of(reader->source.parts.items[0].head);
    if (kind == FILE_BLANK)
        return error_wrong_file(reader->path, kind, WANTED_RECORDING);
    struct error *fault = error_new(
        ERROR_BAD_DATA,
        "%s: this text has no samples as `perf script` prints them; pass the perf.data itself, or "
        "the output of `perf script --show-mmap-events -F ip,brstack`",
        reader->path);
    return kind == FILE_OTHER_TEXT ? error_unknown_text(reader->path, WANTED_RECORDING, fault)
                                   : fault;
}

static struct error *check_fitness(const struct perf_script *p)
{
    const struct trace_reader *reader = p->reader;
    const struct trace_summary *summary = reader->summary;
    struct script_decoder sum = {0};
    for (unsigned i = 0; i < reader->options.threads; i++) {
        sum.with_comm += p->decoders[i].with_comm;
        sum.with_event += p->decoders[i].with_event;
        sum.event_ones |= p->decoders[i].event_ones;
        sum.event_zeros |= p->decoders[i].event_zeros;
        sum.true_leaves += p->decoders[i].true_leaves;
        sum.offset_leaves += p->decoders[i].offset_leaves;
    }
    if (sum.event_ones & sum.event_zeros && !reader->options.event)
        warnings_add(
            reader->options.warnings,
            "%s: the samples of several events are added together; choose one with --event",
            reader->path);
    if (!summary->shape.has_branches && !reader->history.applied &&
        summary->dropped[TRACE_DROP_MALFORMED] >= summary->samples - summary->samples / 2)
        return without_samples(reader);
    const char *problem = NULL;
    if (sum.offset_leaves > sum.true_leaves)
        problem = "the stack frames are file offsets, not addresses, as some versions of perf "
                  "print them; pass the perf.data itself, or add sym,dso to -F of `perf script` "
                  "and use --show-mmap-events";
    else if (reader->options.event && !sum.with_event)
        problem = "--event needs the samples' events; add `event` to -F of `perf script`";
    else if (reader->options.comm && !sum.with_comm &&
             summary->dropped[TRACE_DROP_OTHER_PROCESS] == summary->samples)
        problem = "--comm needs the samples' commands; add `comm` to -F of `perf script`";
    return problem ? error_new(ERROR_BAD_DATA, "%s: %s", reader->path, problem) : NULL;
}

static struct error *read_all(struct perf_script *p)
{
    struct trace_reader *reader = p->reader;
    struct part *part = &reader->source.parts.items[0];
    part->offset = byte_order_mark_size(part->head);
    reader->history.pooled = true;
    for (unsigned i = 0; i < reader->options.threads; i++)
        p->decoders[i].lane = &reader->lanes[i];
    TRY(stream_run(&reader->source, &(struct stream_format){p, frame, decode}, &reader->options));
    TRY(reader_summarize(reader));
    TRY(check_fitness(p));
    return warn_of_damage(p);
}

struct error *perf_script_read(struct trace_reader *reader)
{
    struct perf_script p = {
        .reader = reader,
        .decoders = calloc(reader->options.threads, sizeof *p.decoders),
        .first_damage = UINT64_MAX,
    };
    TRY_ALLOC(p.decoders);
    struct error *error = read_all(&p);
    for (unsigned i = 0; i < reader->options.threads; i++)
        script_decoder_deinit(&p.decoders[i]);
    free(p.decoders);
    return error;
}
