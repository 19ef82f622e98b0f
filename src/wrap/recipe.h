// A recipe: what to add to a build, and to which of its sources and programs. docs/profiles.md
// describes its file.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "wrap/parts.h"

#define RECIPE_FILE "recipe"
#define CRATE_KEY "crate:"

// Sources and programs go by keys, which are the same in every checkout: the path from the folder
// where csprof runs, or for rustc "crate:NAME".
struct recipe_entry {
    const char *key;
    const char *profile; // A file beside the recipe, or NULL.
    const char *layout;  // Likewise: a program's profile for BOLT.
    bool is_skipped;     // A source that is built as the user does.
};

typedef VEC(struct recipe_entry) recipe_entries;

// A zeroed one is plain. It does not own its strings.
struct recipe {
    unsigned parts;
    struct compiler compiler;
    const char *level; // The -O flag of the sources, for a link with LTO that has none. Or NULL.
    bool links_with_lld;
    bool has_plain_names;    // Clang gives static functions no hash of their file's path.
    recipe_entries sources;  // Sorted by recipe_sort().
    recipe_entries programs; // If there are none, every link counts as one.
};

// `root` and `path` are absolute and have no symbolic links. NULL if memory ran out.
const char *recipe_key(const char *root, const char *path, struct arena *arena);

// Of entries with one key, it keeps one.
void recipe_sort(recipe_entries *entries);

const struct recipe_entry *recipe_find(const recipe_entries *entries, const char *key);

// NULL if the source gets no flags. One that has moved is known by its name, and one that is new is
// treated like another in its folder.
const struct recipe_entry *recipe_source(const struct recipe *recipe, const char *root,
                                         const char *key);

// NULL if there is none. Build folders have many names, so the file's name is enough, and a
// library's may have another version.
const struct recipe_entry *recipe_program(const struct recipe *recipe, const char *key);

MUST_CHECK struct error *recipe_read(const char *path, struct arena *arena, struct recipe *out);
MUST_CHECK struct error *recipe_write(const struct recipe *recipe, const char *path);

// Fails unless the file starts as a recipe of a version that we know.
MUST_CHECK struct error *recipe_check_header(const char *path);

void recipe_deinit(struct recipe *recipe);
