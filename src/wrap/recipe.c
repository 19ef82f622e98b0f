#include "wrap/recipe.h"

#include "base/files.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

// A source that lies further out is likely to be the system's, whose distance depends on the
// checkout.
enum { MOST_STEPS_UP = 2 };

const char *recipe_key(const char *root, const char *path, struct arena *arena)
{
    char *folder = arena_printf(arena, "%s", root);
    for (int steps = 0; folder && steps <= MOST_STEPS_UP && *folder; steps++) {
        const char *below = path_below(folder, path);
        if (below)
            return arena_printf(arena, "%.*s%s", 3 * steps, "../../", below);
        *strrchr(folder, '/') = 0;
    }
    const char *name = strrchr(path, '/'), *parent = memrchr(path, '/', (size_t)(name - path));
    return folder ? arena_printf(arena, "...%s", parent ? parent : name) : NULL;
}

static int compare_keys(const void *left, const void *right)
{
    const struct recipe_entry *a = left, *b = right;
    return strcmp(a->key, b->key);
}

static int compare_entries(const void *left, const void *right)
{
    const struct recipe_entry *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    order = order ? order : a->is_skipped - b->is_skipped;
    return order ? order : strcmp(a->profile ? a->profile : "", b->profile ? b->profile : "");
}

void recipe_sort(recipe_entries *entries)
{
    VEC_SORT(entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++)
        if (!kept || compare_keys(&entries->items[kept - 1], &entries->items[i]))
            entries->items[kept++] = entries->items[i];
    entries->count = kept;
}

const struct recipe_entry *recipe_find(const recipe_entries *entries, const char *key)
{
    if (!entries->count)
        return NULL;
    return bsearch(&(struct recipe_entry){.key = key}, entries->items, entries->count,
                   sizeof *entries->items, compare_keys);
}

// Or it is generated, and the build folder has another name.
static bool has_moved(const char *root, const char *old_key, const char *key)
{
    if (strcmp(basename(old_key), basename(key)) != 0)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, old_key);
    return access(path, F_OK) || !strcmp(strchrnul(old_key, '/'), strchrnul(key, '/'));
}

const struct recipe_entry *recipe_source(const struct recipe *recipe, const char *root,
                                         const char *key)
{
    const struct recipe_entry *found = recipe_find(&recipe->sources, key);
    if (found)
        return found->is_skipped ? NULL : found;
    size_t folder = (size_t)(basename(key) - key);
    for (size_t i = 0; i < recipe->sources.count; i++) {
        const struct recipe_entry *other = &recipe->sources.items[i];
        if (other->is_skipped)
            continue;
        if (has_moved(root, other->key, key))
            return other;
        if (!found && !strncmp(other->key, key, folder) && !strchr(other->key + folder, '/'))
            found = other;
    }
    return found;
}

static bool is_same_program(const char *one, const char *other)
{
    const char *version = strstr(one, ".so.");
    return version ? !strncmp(one, other, (size_t)(version - one) + strlen(".so."))
                   : !strcmp(one, other);
}

const struct recipe_entry *recipe_program(const struct recipe *recipe, const char *key)
{
    const struct recipe_entry *found = recipe_find(&recipe->programs, key);
    for (size_t i = 0; !found && i < recipe->programs.count; i++)
        if (is_same_program(basename(recipe->programs.items[i].key), basename(key)))
            found = &recipe->programs.items[i];
    return found;
}

void recipe_deinit(struct recipe *recipe)
{
    VEC_FREE(&recipe->sources);
    VEC_FREE(&recipe->programs);
}
