#include "profile/order.h"

#include "profile/walk.h"

struct error *profile_list_records(const struct profile *profile, struct records *records)
{
    struct walk walk = {.order = WALK_BY_NAME};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        struct profile_record record = {walk.context, records->count, walk.context->total};
        if (walk.context->has_samples)
            walk.failed = !VEC_PUSH(records, record);
        if (!profile->flat_contexts)
            walk_skip_children(&walk);
    }
    return walk_finish(&walk);
}

static int compare_records(const void *left, const void *right)
{
    const struct profile_record *a = left, *b = right;
    int order = COMPARE(b->total, a->total);
    return order ? order : COMPARE(a->rank, b->rank);
}

void records_sort_for_output(struct records *records)
{
    VEC_SORT(records, compare_records);
}

static int compare_by_name(const void *left, const void *right)
{
    const struct call_target *a = left, *b = right;
    return name_compare(a->callee, b->callee);
}

static int compare_by_count(const void *left, const void *right)
{
    const struct call_target *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : compare_by_name(a, b);
}

static bool sort_copy(struct target_list list, struct sorted_targets *sorted,
                      int (*compare)(const void *, const void *))
{
    sorted->count = 0;
    for (size_t i = 0; i < list.count; i++)
        if (!VEC_PUSH(sorted, list.items[i]))
            return false;
    VEC_SORT(sorted, compare);
    return true;
}

bool sort_targets_at(const struct context *context, struct location at,
                     struct sorted_targets *sorted)
{
    return sort_copy(targets_at(&context->targets, at), sorted, compare_by_count);
}

bool sort_vtables_at(const struct context *context, struct location at,
                     struct sorted_targets *sorted)
{
    return sort_copy(targets_at(&context->vtables, at), sorted, compare_by_name);
}
