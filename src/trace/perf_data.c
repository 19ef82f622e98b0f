// Frames the records of perf.data, and decides when their samples may be decoded.
//
// perf empties each CPU's buffer in turn and then writes FINISHED_ROUND, so a sample can precede
// the mapping that it needs:
//
//     round 0: cpu0 [sample t=5]  cpu1 [mmap t=3]     round 1: cpu0 [..]  cpu1 [fork t=4]
//
// All that is promised is that nothing after round N+1 is older than anything in round N. So when
// round 1 ends, changes up to t=5 are settled and the chunks of round 0 are released. Without time
// stamps, file order is all there is, and each chunk is released at once. The files of a directory
// have no order among them, so there all chunks wait for the end.
//
// With `perf record -z`, the kernel's records form one zstd stream per file, cut into COMPRESSED
// records at arbitrary places. From the first of these on, chunks are built in blocks of their own.
#include "trace/formats.h"
#include "trace/perf_header.h"
#include "trace/stream.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

struct perf_data {
    struct trace_reader *reader;
    struct perf_header header;
    struct stream *stream;
    bool chosen; // The events are final, so that workers may read them.

    uint64_t position; // Of the chunk being framed.
    uint64_t skip;     // Bytes of an unwanted payload that lie in later blocks.
    bool part_abandoned;
    bool has_samples;           // In the chunk being framed,
    uint64_t last_sample_round; // of which the last is in this round.

    uint64_t round;                        // How many have finished.
    uint64_t newest, newest_in_last_round; // Sample time stamps.
    uint64_t settled_time;                 // Valid from round 2.

    ZSTD_DCtx *zstd;
    struct stream_block *unpacked; // Whole records, and after them the start of one.
    size_t unpacked_whole;

    uint64_t lost_records, lost_samples, malformed_changes;
};

// No worker has a sample yet. If the user's event is not there, none is chosen.
static struct error *choose_events(struct perf_data *p)
{
    struct trace_reader *reader = p->reader;
    p->chosen = true;
    struct error *error = perf_events_choose(&p->header.events, reader->options.event,
                                             &reader->summary->arena, &reader->summary->shape);
    if (!error || error->kind == ERROR_NO_MEMORY)
        return error;
    reader->refusal = error_prefix(error, "%s: ", reader->path);
    return NULL;
}

static struct error *scan_sample(struct perf_data *p, const struct record *record)
{
    if (!p->chosen)
        TRY(choose_events(p));
    p->has_samples = true;
    p->last_sample_round = p->round;
    if (!p->header.events.untimed) {
        uint64_t time = perf_sample_time(&p->header.events, record->body);
        p->newest = MAX(p->newest, time);
    }
    return NULL;
}

static struct error *scan_change(struct perf_data *p, const struct record *record, size_t offset)
{
    struct change change;
    enum change_status status =
        perf_change_decode(&p->header.events, record, p->position + offset, &change);
    p->malformed_changes += status == CHANGE_MALFORMED;
    return status == CHANGE_FOUND ? history_note(&p->reader->history, change) : NULL;
}

static void finish_round(struct perf_data *p)
{
    if (p->reader->source.parts.count > 1)
        return;
    p->round++;
    p->settled_time = p->newest_in_last_round;
    p->newest_in_last_round = p->newest;
}

static void add_lost(uint64_t *sum, struct bytes body, size_t offset)
{
    struct cursor c = cursor_at(body, offset);
    accumulate(sum, cursor_u64(&c));
}

// `offset` is the record's in its chunk. Unknown types are skipped.
static struct error *scan(struct perf_data *p, const struct record *record, size_t offset)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return scan_sample(p, record);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
        return scan_change(p, record, offset);
    case RECORD_FINISHED_ROUND:
        finish_round(p);
        return NULL;
    case PERF_RECORD_LOST: // id count
        add_lost(&p->lost_records, record->body, 8);
        return NULL;
    case PERF_RECORD_LOST_SAMPLES: // count
        add_lost(&p->lost_samples, record->body, 0);
        return NULL;
    case RECORD_CALLCHAIN_DEFERRED:
        warnings_add(p->reader->options.warnings,
                     "%s: user stacks that were recorded apart from their samples are not used; "
                     "record with --call-graph fp, without `defer`",
                     p->reader->path);
        return NULL;
    case RECORD_ATTR:
        if (p->header.piped && p->chosen)
            return error_new(ERROR_UNSUPPORTED,
                             "%s: an event is declared after the first sample; read each recording "
                             "by itself, or convert this one with `perf inject -o FILE`",
                             p->reader->path);
        return p->header.piped ? perf_header_add_record(&p->header, record) : NULL;
    case RECORD_BUILD_ID:
    case RECORD_EVENT_UPDATE:
    case RECORD_FEATURE:
        return perf_header_add_record(&p->header, record);
    default:
        return NULL;
    }
}

static struct error *release(struct perf_data *p, uint64_t time, uint64_t round)
{
    TRY(history_settle(&p->reader->history, time));
    return stream_release(p->stream, round, p->reader->history.applied);
}

static struct error *end_chunk(struct perf_data *p, struct stream_block *block, uint8_t *data,
                               size_t size)
{
    if (p->has_samples)
        TRY(stream_submit(p->stream, block,
                          (struct chunk){data, size, p->position, p->last_sample_round, 0}));
    p->has_samples = false;
    p->position += size;
    if (p->header.events.untimed)
        return release(p, UINT64_MAX, UINT64_MAX);
    return p->round >= 2 ? release(p, p->settled_time, p->round - 1) : NULL;
}

// Ends the chunk of unpacked records, and starts another with the incomplete one.
static struct error *flush_unpacked(struct perf_data *p)
{
    struct stream_block *full = p->unpacked, *next = full;
    size_t whole = p->unpacked_whole, rest = full->size - whole;
    if (p->has_samples)
        next = stream_new_block(p->stream);
    TRY_ALLOC(next);
    memmove(next->data, full->data + whole, rest);
    next->size = rest;
    p->unpacked = next;
    p->unpacked_whole = 0;
    return end_chunk(p, full, full->data, whole);
}

static struct error *damaged_at(const struct stream_block *block, size_t at, const char *what)
{
    return error_new(ERROR_BAD_DATA,
                     "%s: offset %#" PRIx64 ": %s, so the rest cannot be read; copy or record the "
                     "file again",
                     block->part->path, block->offset + at, what);
}

static struct error *scan_unpacked(struct perf_data *p, bool *sound)
{
    const struct stream_block *block = p->unpacked;
    while (block->size - p->unpacked_whole >= RECORD_HEADER_SIZE) {
        struct record record = record_at(block->data + p->unpacked_whole);
        *sound = record.size >= RECORD_HEADER_SIZE;
        if (!*sound || record.size > block->size - p->unpacked_whole)
            break;
        *sound = record_extent(&record) == record.size;
        if (!*sound)
            break;
        TRY(scan(p, &record, p->unpacked_whole));
        p->unpacked_whole += record.size;
    }
    return NULL;
}

// COMPRESSED is only data. COMPRESSED2 is: size data padding
static struct error *unpack(struct perf_data *p, const struct record *record, bool *sound)
{
    struct cursor c = cursor_at(record->body, 0);
    struct bytes data =
        record->type == RECORD_COMPRESSED ? record->body : cursor_bytes(&c, cursor_u64(&c));
    ZSTD_inBuffer in = {data.data, data.size, 0};
    *sound = !c.overrun;
    for (bool more = data.size; more && *sound;) {
        ZSTD_outBuffer out = {p->unpacked->data, BLOCK_SIZE, p->unpacked->size};
        size_t status = ZSTD_decompressStream(p->zstd, &out, &in);
        TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
        *sound = !ZSTD_isError(status);
        p->unpacked->size = out.pos;
        if (*sound)
            TRY(scan_unpacked(p, sound));
        more = in.pos < in.size || out.pos == out.size;
        if (*sound && out.pos == out.size)
            TRY(flush_unpacked(p));
    }
    return NULL;
}

// Puts a plain record among the unpacked ones, before any that is incomplete.
static struct error *interleave(struct perf_data *p, const struct record *record)
{
    size_t rest = p->unpacked->size - p->unpacked_whole;
    // The incomplete record is of the round that ends here. Joining two rounds is always safe.
    if (record_extent(record) != record->size || (record->type == RECORD_FINISHED_ROUND && rest))
        return NULL;
    if (p->unpacked->size + record->size >= BLOCK_SIZE)
        TRY(flush_unpacked(p));
    size_t offset = p->unpacked_whole;
    uint8_t *at = p->unpacked->data + offset;
    memmove(at + record->size, at, rest);
    memcpy(at, record->body.data - RECORD_HEADER_SIZE, record->size);
    p->unpacked->size += record->size;
    p->unpacked_whole += record->size;
    return scan(p, record, offset);
}

// Ends the chunk of plain records at `data` as a copy, as the rest of its block is still needed.
static struct error *start_unpacking(struct perf_data *p, const uint8_t *data, size_t size)
{
    p->zstd = ZSTD_createDCtx();
    p->unpacked = stream_new_block(p->stream);
    TRY_ALLOC(p->zstd && p->unpacked);
    struct stream_block *plain = p->has_samples ? stream_new_block(p->stream) : p->unpacked;
    TRY_ALLOC(plain);
    size_t excess = size > BLOCK_SIZE ? size - BLOCK_SIZE : 0; // It fits the room for a carry.
    return end_chunk(p, plain, memcpy(plain->data - excess, data, size), size);
}

static struct error *end_part(struct perf_data *p, const struct stream_block *block, bool cut)
{
    if (p->unpacked) {
        cut |= p->unpacked->size > p->unpacked_whole;
        p->unpacked->size = p->unpacked_whole;
        ZSTD_DCtx_reset(p->zstd, ZSTD_reset_session_only);
        TRY(flush_unpacked(p));
    }
    if ((cut || p->skip) && !p->header.unfinished)
        warnings_add(p->reader->options.warnings,
                     "%s: the last record is cut short, as when perf is killed; the whole records "
                     "are used",
                     block->part->path);
    p->skip = 0;
    p->part_abandoned = false;
    return NULL;
}

// Goes through the whole records from `*at` on, and leaves it after them.
static struct error *frame_records(struct perf_data *p, const struct stream_block *block,
                                   size_t *at)
{
    for (size_t start = *at; block->size - *at >= RECORD_HEADER_SIZE;) {
        struct record record = record_at(block->data + *at);
        if (record.size < RECORD_HEADER_SIZE) {
            // A crash can leave zeros where the last records should be.
            p->part_abandoned = p->header.unfinished && !record.type;
            return p->part_abandoned ? NULL : damaged_at(block, *at, "a record has no size");
        }
        if (record.size > block->size - *at)
            break;
        if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2) {
            bool sound;
            if (!p->unpacked)
                TRY(start_unpacking(p, block->data + start, *at - start));
            TRY(unpack(p, &record, &sound));
            if (!sound)
                return damaged_at(block, *at, "the compressed data is damaged");
        } else {
            TRY(p->unpacked ? interleave(p, &record) : scan(p, &record, *at - start));
        }
        uint64_t extent = record_extent(&record), here = MIN(extent, block->size - *at);
        p->skip = extent - here;
        *at += here;
    }
    return NULL;
}

static struct error *frame(void *context, struct stream *stream, struct stream_block *block)
{
    struct perf_data *p = context;
    p->stream = stream;
    const struct stream_block copy = *block; // The block itself is gone once it is submitted.
    size_t start = MIN(p->skip, block->size), end = start;
    p->skip -= start;
    if (!p->part_abandoned)
        TRY(frame_records(p, block, &end));
    if (!block->ends_part && !p->part_abandoned)
        stream_carry(stream, block->data + end, block->size - end);
    if (!p->unpacked)
        TRY(end_chunk(p, block, block->data + start, end - start));
    if (copy.ends_stream)
        TRY(perf_header_finish(&p->header, copy.offset + copy.size));
    if (copy.ends_part)
        TRY(end_part(p, &copy, end < copy.size));
    return copy.ends_stream ? release(p, UINT64_MAX, UINT64_MAX) : NULL;
}

enum { PREFETCHED_BYTES = 4096 };

static struct error *decode(void *context, unsigned worker, const struct chunk *chunk)
{
    const struct perf_data *p = context;
    struct lane *lane = &p->reader->lanes[worker];
    for (size_t at = 0, fetched = 0; chunk->size - at >= RECORD_HEADER_SIZE;) {
        // While it waited, the chunk has left the cache, or was in another core's.
        for (; fetched < MIN(at + PREFETCHED_BYTES, chunk->size); fetched += CACHE_LINE)
            __builtin_prefetch(chunk->data + fetched);
        struct record record = record_at(chunk->data + at);
        // The framer saw sound records, but a chunk that is read again may have changed since.
        if (record.size < RECORD_HEADER_SIZE || record.size > chunk->size - at)
            return error_new(ERROR_IO,
                             "%s: the file changed while it was read; wait for its writer",
                             p->reader->path);
        uint64_t extent = record_extent(&record);
        if (record.type == PERF_RECORD_SAMPLE)
            TRY(perf_sample_add(&p->header.events, chunk->data + at, chunk->position + at,
                                chunk->visible, lane));
        at += MIN(extent, chunk->size - at);
    }
    return lane_flush(lane);
}

static struct error *list_events(const struct perf_data *p, struct trace_summary *summary)
{
    size_t count = p->header.events.list.count;
    struct traced_event *list = ARENA_ARRAY(&summary->arena, struct traced_event, count);
    TRY_ALLOC(list);
    for (size_t i = 0; i < count; i++) {
        const struct perf_event *event = &p->header.events.list.items[i];
        list[i] = (struct traced_event){
            .name = event->name,
            .samples = reader_event_samples(p->reader, i),
            .chosen = event->chosen,
        };
    }
    summary->events = list;
    summary->event_count = count;
    return NULL;
}

static void warn_of_missing_records(const struct perf_data *p, struct trace_summary *summary)
{
    const struct trace_reader *reader = p->reader;
    // Newer perf repeats the sum of the LOST records as a count of lost samples.
    summary->lost = MAX(p->lost_records, p->lost_samples);
    if (summary->lost)
        warnings_add(reader->options.warnings,
                     "%s: the kernel lost %" PRIu64 " records; to lose fewer, give perf record a "
                     "longer period (-c) or larger buffers (-m)",
                     reader->path, summary->lost);
    if (p->malformed_changes)
        warnings_add(reader->options.warnings,
                     "%s: %" PRIu64 " records of mappings or processes are damaged, so some "
                     "samples may not find their binary; copy or record the file again",
                     reader->path, p->malformed_changes);
}

static struct error *read_all(struct perf_data *p)
{
    struct trace_reader *reader = p->reader;
    TRY(perf_header_read(&p->header));
    TRY(stream_run(&reader->source, &(struct stream_format){p, frame, decode}, &reader->options));
    if (!p->chosen)
        TRY(choose_events(p));
    warn_of_missing_records(p, reader->summary);
    const char *mistaken;
    TRY(history_check_late_build_ids(&reader->history, &mistaken));
    if (mistaken)
        return error_new(ERROR_BAD_DATA,
                         "%s: the build id of %s came after its samples, and shows that they were "
                         "counted for the wrong binary or for none; %s",
                         reader->path, mistaken,
                         p->header.piped ? "pass the binary that ran, under the name that it had"
                                         : "pass the recording as a file");
    TRY(list_events(p, reader->summary));
    return reader_summarize(reader);
}

struct error *perf_data_read(struct trace_reader *reader)
{
    struct perf_data p = {.reader = reader, .header.reader = reader};
    struct error *error = read_all(&p);
    ZSTD_freeDCtx(p.zstd);
    perf_events_deinit(&p.header.events);
    return error;
}
