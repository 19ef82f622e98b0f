// Takes a recording through three steps, on several threads and in bounded memory:
//
//     read    any worker, in parallel    a block of the file goes into a reused buffer
//     frame   one worker, in file order  whole records are cut from it, and become a chunk
//     decode  any worker, in parallel    once released, the chunk's samples are handed on
//
// The format supplies the last two. A chunk waits between them until the mappings that its samples
// need are known. When too many wait, their buffers are given up and their bytes are read again
// later: from the recording if they lie there as they are, and else from a temporary file.
#pragma once

#include "trace/source.h"
#include "trace/trace.h"

enum {
    BLOCK_SIZE = 256 << 10, // With the consumer's hot tables, a block fits a core's L2 cache.
    MAX_CARRY = 256 << 10,  // The most that one block can leave for the next.
    BLOCK_PADDING = 64,     // Bytes after a block or chunk that may be read and written.
};

struct stream_block {
    uint8_t *data;
    size_t size;
    const struct part *part; // NULL if the bytes were made by the framer.
    uint64_t offset;         // Of `data`, in the part.
    bool ends_part, ends_stream;
    struct stream_block *next_free;
};

struct chunk {
    uint8_t *data; // The decoder may change it.
    size_t size;
    uint64_t position; // The framer's count of the bytes before it.
    uint64_t round;    // It waits for a release of this round.
    uint64_t visible;  // As that release gave it.
};

struct stream;

struct stream_format {
    void *context;
    // Gets each block, which starts with what the one before it carried over.
    struct error *(*frame)(void *context, struct stream *stream, struct stream_block *block);
    struct error *(*decode)(void *context, unsigned worker, const struct chunk *chunk);
};

MUST_CHECK struct error *stream_run(const struct source *source, const struct stream_format *format,
                                    const struct trace_options *options);

// The rest is for frame() to call.

// Puts at most MAX_CARRY bytes before the next block.
void stream_carry(struct stream *stream, const uint8_t *bytes, size_t size);

// An empty block with room for BLOCK_SIZE bytes, which lasts until it is submitted or the stream
// ends. NULL if memory ran out.
struct stream_block *stream_new_block(struct stream *stream);

// Queues a chunk that lies in `block`, and takes the block. Rounds must not decrease.
MUST_CHECK struct error *stream_submit(struct stream *stream, struct stream_block *block,
                                       struct chunk chunk);

// Lets the queued chunks of rounds below `round` be decoded. It may decode some itself.
MUST_CHECK struct error *stream_release(struct stream *stream, uint64_t round, uint64_t visible);
