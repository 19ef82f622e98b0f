// Whole files and folders.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

#include <sys/stat.h>

// Makes `to` a new file with the bytes and the mode of `from`. What was there is unlinked first, so
// it may be a running program.
MUST_CHECK struct error *file_copy(const char *from, const char *to);

// As output_open(), output_write() and output_close().
MUST_CHECK struct error *file_write(const char *path, struct bytes bytes);

// Makes the folder and those above it, unless they exist.
MUST_CHECK struct error *folder_make(const char *path);

// Makes a private folder in `parent`, or in TMPDIR if that is NULL. The path is absolute.
MUST_CHECK struct error *folder_make_unique(const char *parent, struct arena *arena,
                                            const char **out);

// Removes all that it can, and follows no link. `path` may be NULL.
void folder_remove(const char *path);

// The part of an absolute `path` below the folder `root`; NULL if it lies elsewhere.
const char *path_below(const char *root, const char *path);

static inline bool time_is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}
