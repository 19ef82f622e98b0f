// The source files that a binary names, each read once.
#pragma once

#include "base/input.h"
#include "base/names.h"

struct source_file {
    const char *path; // As the binary has it.
    struct input input;
    bool found;
    bool newer;         // It changed after the binary was built.
    VEC(size_t) starts; // Of each line, and then the end of the file.
};

// Zero all but the first two fields.
struct sources {
    const char *binary_path;
    const char *directory; // Where to look first, for ever shorter tails of a path. May be NULL.
    struct names paths;
    VEC(struct source_file) files; // By the ids of their paths.
};

// A file that cannot be read is not `found`, and has no lines. `*out` lasts until the next call.
MUST_CHECK struct error *sources_get(struct sources *sources, const char *path,
                                     const struct source_file **out);

static inline size_t source_line_count(const struct source_file *file)
{
    return file->starts.count ? file->starts.count - 1 : 0;
}

// Without its line ending. The first line is number 1.
struct bytes source_line(const struct source_file *file, size_t number);

void sources_deinit(struct sources *sources);
