// What the compilers of one build did. Each wrapper appends to one file, and the job reads it.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "compiler/compiler.h"

enum build_step_kind {
    STEP_SOURCE,
    STEP_LINK,
    STEP_OLD_OBJECT, // A link took a file that is older than the build.
    STEP_OVERHEAD,
};

struct build_step {
    enum build_step_kind kind;
    struct compiler compiler;
    bool took_recipe, has_profile;
    bool decides_lto;   // It has its own, or must have none.
    uint64_t size;      // Of a source, which may be gone by the end.
    double seconds;     // Of overhead.
    const char *path;   // Absolute, and without symbolic links.
    const char *key;    // As in a recipe.
    const char *level;  // What follows -O.
    const char *object; // Where a source's went, if it made one.
    const char *tool;   // The compiler's file.
    // A source's path as the compiler got it. For a link that took the recipe, a copy of the
    // program that is not stripped.
    const char *detail;
};

static inline bool build_step_optimizes(const struct build_step *step)
{
    return strcmp(step->level, "0") != 0 && strcmp(step->level, "g") != 0;
}

// Strings that are NULL are read back as empty.
void append_build_step(struct buffer *steps, const struct build_step *step);
MUST_CHECK struct error *build_log_append(const char *path, const struct buffer *steps);

typedef VEC(struct build_step) build_steps;

MUST_CHECK struct error *build_log_read(const char *path, struct arena *arena, build_steps *out);
