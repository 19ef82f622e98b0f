#include "format/name_table.h"

#include "profile/walk.h"

static int compare_name_pointers(const void *left, const void *right)
{
    return name_compare(*(const struct name *const *)left, *(const struct name *const *)right);
}

// Until the names are numbered, a non-zero index only says that a name is listed.
static bool add_name(struct name_table *table, const struct name *name)
{
    if (table->index_by_id[name->id])
        return true;
    table->index_by_id[name->id] = 1;
    return VEC_PUSH(&table->sorted, name);
}

static bool add_targets(struct name_table *table, const struct target_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (!add_name(table, list->items[i].callee))
            return false;
    }
    return true;
}

struct error *name_table_build(struct name_table *table, const struct profile *profile,
                               bool with_vtables)
{
    TRY_ALLOC(table->index_by_id = calloc(profile->names.by_id.count + 1, sizeof(uint32_t)));
    // The walk leaves a node after all below it, so it is used if it has samples, or if it is the
    // parent of a used one: that is, if it is above `used_depth`.
    size_t used_depth = 0;
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_leaving(&walk);) {
        const struct context *context = walk.context;
        if (profile->flat_contexts && !context->has_samples && walk.depth >= used_depth)
            continue;
        used_depth = walk.depth;
        walk.failed = !add_name(table, context->function) ||
                      !add_targets(table, &context->targets) ||
                      (with_vtables && !add_targets(table, &context->vtables));
    }
    TRY(walk_finish(&walk));
    VEC_SORT(&table->sorted, compare_name_pointers);
    for (size_t i = 0; i < table->sorted.count; i++)
        table->index_by_id[table->sorted.items[i]->id] = (uint32_t)i;
    return NULL;
}

void name_table_deinit(struct name_table *table)
{
    VEC_FREE(&table->sorted);
    free(table->index_by_id);
}

bool sorted_symbols(const struct profile *profile, struct name_list *symbols)
{
    size_t count = profile->symbols.count;
    if (!VEC_RESERVE(symbols, count))
        return false;
    for (size_t i = 0; i < count; i++)
        symbols->items[i] = profile->symbols.items[i];
    sort_items((void *)symbols->items, count, sizeof *symbols->items, compare_name_pointers);
    for (size_t i = 0; i < count; i++) {
        if (!i || symbols->items[i] != VEC_LAST(symbols))
            symbols->items[symbols->count++] = symbols->items[i];
    }
    return true;
}
