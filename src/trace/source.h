// The files and pipes that a recording's bytes come from.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

struct part {
    const char *path; // For messages.
    int fd;
    bool seekable;
    uint64_t file_size;   // Of a pipe, only what part_hold() has read.
    uint64_t offset, end; // The stretch to be streamed. A pipe's `end` is UINT64_MAX if unknown.
    struct bytes head;    // The first bytes of the first part, for telling what it is,
    uint64_t head_offset; // unless part_hold() has replaced them.
};

// One part, or for a directory its file `data` followed by `data.0`, `data.1` and so on.
struct source {
    VEC(struct part) parts;
    struct arena arena;
};

// Close `*source` whether or not this succeeds.
MUST_CHECK struct error *source_open(struct source *source, const char *path);

// Adds the files `data.N` that lie beside the first part, unless it has them already.
MUST_CHECK struct error *source_add_siblings(struct source *source);

void source_close(struct source *source);

// Reads `size` bytes, or fewer at the end of the part. Past its head, a pipe must be read in order.
MUST_CHECK struct error *part_read(const struct part *part, uint64_t offset, void *into,
                                   size_t size, size_t *got);

// As part_read(), for bytes that are known to exist.
MUST_CHECK struct error *part_read_all(const struct part *part, uint64_t offset, void *into,
                                       size_t size);

// Makes up to `size` bytes of a pipe its head, so that they can be read in any order. They start at
// `offset`, which must be in the head or be the next to arrive.
MUST_CHECK struct error *part_hold(struct part *part, uint64_t offset, size_t size,
                                   struct arena *arena);

// Makes a pipe seekable, by copying all of it to a temporary file.
MUST_CHECK struct error *part_make_seekable(struct part *part);

// An empty file that has no name, in $TMPDIR or /var/tmp. The caller closes `spool->fd`.
MUST_CHECK struct error *spool_open(struct part *spool);
MUST_CHECK struct error *spool_append(struct part *spool, const void *bytes, size_t size);
