#include "trace/stream.h"

#include "base/numbers.h"
#include "base/parallel.h"

#include <fcntl.h>
#include <unistd.h>

// How many waiting chunks keep their buffers. Reading again is cheap, but a temporary file is not.
enum { KEPT_IF_REREADABLE = 12, KEPT_OTHERWISE = 256 };

enum { READ_AHEAD = 2 * MAX_THREADS };

struct queued {
    struct chunk chunk;
    struct stream_block *block; // NULL if the chunk is parked,
    const struct part *part;    // in which case its bytes are here.
    uint64_t offset;
    struct queued *next;
};

struct stream {
    const struct source *source;
    const struct stream_format *format;
    const struct trace_options *options;

    pthread_mutex_t lock; // Guards all but the framer's own fields.
    pthread_cond_t changed;
    bool failed;
    VEC(struct stream_block *) blocks;
    struct stream_block *free_blocks;

    // Reading. Blocks are numbered in file order, and may arrive in any.
    size_t part;
    uint64_t offset, blocks_started, blocks_framed;
    bool reading_pipe, framing, all_framed;
    struct stream_block *arrived[READ_AHEAD];

    // The queue: `released` chunks, and then those that wait.
    struct queued *first, *first_waiting, **end;
    size_t released;
    uint64_t bytes_framed, bytes_queued, bytes_in_all;

    // The framer's own.
    unsigned framer;
    struct stream_block *current; // NULL once submitted.
    size_t kept;
    struct part spool;
    uint8_t *carry;
    size_t carry_size;
};

static uint8_t *storage_of(struct stream_block *block)
{
    return (uint8_t *)(block + 1);
}

// The room for a carry costs nothing until it is touched.
static struct stream_block *take_block(struct stream *s)
{
    struct stream_block *block = s->free_blocks;
    if (block) {
        s->free_blocks = block->next_free;
    } else {
        block = calloc(1, sizeof *block + MAX_CARRY + BLOCK_SIZE + BLOCK_PADDING);
        if (!block || !VEC_PUSH(&s->blocks, block)) {
            free(block);
            return NULL;
        }
    }
    *block = (struct stream_block){.data = storage_of(block) + MAX_CARRY};
    return block;
}

static void return_block(struct stream *s, struct stream_block *block)
{
    block->next_free = s->free_blocks;
    s->free_blocks = block;
}

// Each step below is entered and left with the lock held, and works without it.

static bool can_read(const struct stream *s)
{
    return s->part < s->source->parts.count && !s->reading_pipe &&
           s->blocks_started - s->blocks_framed < 2 * (uint64_t)s->options->threads;
}

static void advance_past(struct stream *s, struct stream_block *block)
{
    s->offset += block->size;
    if (block->ends_part && ++s->part < s->source->parts.count)
        s->offset = s->source->parts.items[s->part].offset;
    block->ends_stream = s->part == s->source->parts.count;
}

static struct error *read_step(struct stream *s)
{
    struct stream_block *block = take_block(s);
    TRY_ALLOC(block);
    const struct part *part = block->part = &s->source->parts.items[s->part];
    uint64_t number = s->blocks_started++;
    block->offset = s->offset;
    struct error *error;
    if (part->seekable) {
        block->size = MIN(part->end - s->offset, BLOCK_SIZE);
        block->ends_part = block->size == part->end - s->offset;
        advance_past(s, block);
        unlock_shared(&s->lock);
        error = part_read_all(part, block->offset, block->data, block->size);
        lock_shared(&s->lock);
    } else {
        s->reading_pipe = true;
        exclusive_begin();
        unlock_shared(&s->lock);
        error = part_read(part, block->offset, block->data,
                          MIN(part->end - block->offset, BLOCK_SIZE), &block->size);
        lock_shared(&s->lock);
        s->reading_pipe = false;
        exclusive_end();
        block->ends_part = block->size < BLOCK_SIZE;
        advance_past(s, block);
    }
    s->arrived[number % READ_AHEAD] = block;
    return error;
}

static struct error *frame_step(struct stream *s, unsigned worker)
{
    struct stream_block *block = s->arrived[s->blocks_framed % READ_AHEAD];
    s->arrived[s->blocks_framed++ % READ_AHEAD] = NULL;
    s->bytes_framed += block->size;
    s->framing = true;
    exclusive_begin();
    unlock_shared(&s->lock);

    bool last = block->ends_stream;
    block->data -= s->carry_size;
    block->offset -= s->carry_size;
    block->size += s->carry_size;
    memcpy(block->data, s->carry, s->carry_size);
    s->carry_size = 0;
    s->framer = worker;
    s->current = block;
    struct error *error = s->format->frame(s->format->context, s, block);

    lock_shared(&s->lock);
    if (s->current)
        return_block(s, s->current);
    s->framing = false;
    exclusive_end();
    s->all_framed = last;
    return error;
}

static struct error *unpark(struct stream *s, struct queued *item, struct stream_block *block)
{
    size_t size = item->chunk.size;
    item->chunk.data = block->data - (size > BLOCK_SIZE ? size - BLOCK_SIZE : 0);
    TRY(part_read_all(item->part, item->offset, item->chunk.data, size));
    if (item->part == &s->spool) // Gives the disk space back, where the file system can.
        fallocate(s->spool.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)item->offset,
                  (off_t)size);
    return NULL;
}

static struct error *decode_step(struct stream *s, unsigned worker)
{
    struct queued *item = s->first;
    struct stream_block *block = item->block ? item->block : take_block(s);
    TRY_ALLOC(block);
    s->first = item->next;
    if (!s->first)
        s->end = &s->first;
    s->released--;
    s->bytes_queued -= item->chunk.size;
    unlock_shared(&s->lock);

    struct error *error = item->block ? NULL : unpark(s, item, block);
    if (!error)
        error = s->format->decode(s->format->context, worker, &item->chunk);
    free(item);

    lock_shared(&s->lock);
    return_block(s, block);
    return error;
}

// Queued bytes count as half done, so that a file which is read twice still advances evenly.
static void tell_progress(const struct stream *s)
{
    if (s->options->progress && !s->framing)
        s->options->progress(s->options->progress_context,
                             s->bytes_framed - MIN(s->bytes_queued, s->bytes_framed) / 2,
                             s->bytes_in_all);
}

// A worker never waits for its turn to frame: it leaves its block for whoever gets there.
static struct error *work(void *context, unsigned worker, size_t index)
{
    (void)index;
    struct stream *s = context;
    struct error *error = NULL;
    lock_shared(&s->lock);
    while (!s->failed) {
        if (!s->framing && s->arrived[s->blocks_framed % READ_AHEAD]) {
            error = frame_step(s, worker);
        } else if (s->released) {
            error = decode_step(s, worker);
        } else if (can_read(s)) {
            error = read_step(s);
        } else if (s->all_framed) {
            break;
        } else {
            exclusive_end();
            pthread_cond_wait(&s->changed, &s->lock);
            exclusive_begin();
            continue;
        }
        s->failed |= error != NULL;
        tell_progress(s);
        pthread_cond_broadcast(&s->changed);
    }
    unlock_shared(&s->lock);
    return error;
}

void stream_carry(struct stream *s, const uint8_t *bytes, size_t size)
{
    memcpy(s->carry, bytes, size);
    s->carry_size = size;
}

struct stream_block *stream_new_block(struct stream *s)
{
    lock_shared(&s->lock);
    struct stream_block *block = take_block(s);
    unlock_shared(&s->lock);
    return block;
}

static struct error *keep_or_park(struct stream *s, struct stream_block *block, struct queued *item)
{
    bool rereadable = block->part && block->part->seekable;
    if (s->kept < (rereadable ? KEPT_IF_REREADABLE : KEPT_OTHERWISE)) {
        s->kept++;
        item->block = block;
        return NULL;
    }
    if (rereadable) {
        item->part = block->part;
        item->offset = block->offset + (uint64_t)(item->chunk.data - block->data);
        return NULL;
    }
    if (s->spool.fd < 0)
        TRY(spool_open(&s->spool));
    item->part = &s->spool;
    item->offset = s->spool.file_size;
    return spool_append(&s->spool, item->chunk.data, item->chunk.size);
}

struct error *stream_submit(struct stream *s, struct stream_block *block, struct chunk chunk)
{
    struct queued *item = malloc(sizeof *item);
    TRY_ALLOC(item);
    *item = (struct queued){.chunk = chunk};
    struct error *error = keep_or_park(s, block, item);
    if (block == s->current)
        s->current = NULL;

    lock_shared(&s->lock);
    if (!item->block)
        return_block(s, block);
    *s->end = item;
    s->end = &item->next;
    if (!s->first_waiting)
        s->first_waiting = item;
    s->bytes_queued += chunk.size;
    unlock_shared(&s->lock);
    return error;
}

struct error *stream_release(struct stream *s, uint64_t round, uint64_t visible)
{
    lock_shared(&s->lock);
    // One compressed block can make any number of chunks, so its framer works off a backlog.
    struct error *error = NULL;
    while (!error && s->released > s->options->threads)
        error = decode_step(s, s->framer);

    for (; s->first_waiting && s->first_waiting->chunk.round < round; s->released++) {
        s->first_waiting->chunk.visible = visible;
        s->kept -= s->first_waiting->block != NULL;
        s->first_waiting = s->first_waiting->next;
    }
    pthread_cond_broadcast(&s->changed);
    unlock_shared(&s->lock);
    return error;
}

static void stream_deinit(struct stream *s)
{
    while (s->first) {
        struct queued *item = s->first;
        s->first = item->next;
        free(item);
    }
    for (size_t i = 0; i < s->blocks.count; i++)
        free(s->blocks.items[i]);
    VEC_FREE(&s->blocks);
    free(s->carry);
    if (s->spool.fd >= 0)
        close(s->spool.fd);
}

struct error *stream_run(const struct source *source, const struct stream_format *format,
                         const struct trace_options *options)
{
    struct stream s = {
        .source = source,
        .format = format,
        .options = options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .offset = source->parts.items[0].offset,
        .end = &s.first,
        .spool.fd = -1,
        .carry = malloc(MAX_CARRY),
    };
    TRY_ALLOC(s.carry);
    for (size_t i = 0; i < source->parts.count; i++) {
        const struct part *part = &source->parts.items[i];
        s.bytes_in_all += part->seekable ? part->end - part->offset : 0;
    }
    struct error *error = parallel_for_shares(options->threads, options->threads, work, &s);
    stream_deinit(&s);
    return error;
}
