// A context's sorted lists: its body entries, call targets and vtables.
#include "profile/profile.h"

#include <string.h>

// Moving more entries than this for each new one would take quadratic time.
enum { MAX_MOVED_ENTRIES = 256 };

#define LIST_RESERVE(profile, list, total)                                                  \
    ((total) <= (list)->capacity ||                                                         \
     grow_list(&(profile)->arena, (void *)&(list)->items, (list)->count, &(list)->capacity, \
               (total), sizeof *(list)->items))

// Opens a gap at `position`, for which there must be room, and puts the item there.
#define LIST_INSERT(list, position, ...)                                 \
    (memmove((list)->items + (position) + 1, (list)->items + (position), \
             ((list)->count++ - (position)) * sizeof *(list)->items),    \
     (list)->items[position] = (__VA_ARGS__))

// One step of merging from the back: puts the last of `waiting` new items before those from
// `position` on, which move to their final place and so leave the count.
#define LIST_MERGE_STEP(list, position, waiting, ...)                            \
    (memmove((list)->items + (position) + (waiting), (list)->items + (position), \
             ((list)->count - (position)) * sizeof *(list)->items),              \
     (list)->items[(position) + (waiting) - 1] = (__VA_ARGS__), (list)->count = (position))

static bool grow_list(struct arena *arena, void *items_pointer, uint32_t count, uint32_t *capacity,
                      size_t total, size_t item_size)
{
    size_t wanted = MAX(total, (size_t)*capacity * 2);
    void *items = wanted <= MAX_LIST_CAPACITY ? arena_alloc(arena, wanted, item_size) : NULL;
    if (!items)
        return false;
    if (count)
        memcpy(items, *(void **)items_pointer, count * item_size);
    memcpy(items_pointer, (void *)&items, sizeof items);
    *capacity = (uint32_t)wanted;
    return true;
}

bool profile_reserve(struct profile *profile, struct context *context, size_t entries,
                     size_t targets)
{
    return LIST_RESERVE(profile, &context->body, entries) &&
           LIST_RESERVE(profile, &context->targets, targets);
}

// The position of the first entry that is not before `at`. Entries mostly arrive in order. The
// search has no branch to mispredict.
static uint32_t body_position(const struct context *context, struct location at)
{
    const struct body_entry *items = context->body.items;
    uint32_t low = 0, count = context->body.count;
    if (!count || location_rank(items[count - 1].at) < location_rank(at))
        return count;
    for (; count > 1; count -= count / 2)
        low += location_rank(items[low + count / 2 - 1].at) < location_rank(at) ? count / 2 : 0;
    return low;
}

struct body_entry *context_find_body(const struct context *context, struct location at)
{
    uint32_t i = body_position(context, at);
    bool found = i < context->body.count && location_equal(context->body.items[i].at, at);
    return found ? &context->body.items[i] : NULL;
}

uint64_t *profile_body_count(struct profile *profile, struct context *context, struct location at)
{
    uint32_t i = body_position(context, at);
    if (i == context->body.count || !location_equal(context->body.items[i].at, at)) {
        if (!LIST_RESERVE(profile, &context->body, context->body.count + 1))
            return NULL;
        LIST_INSERT(&context->body, i, (struct body_entry){.at = at});
    }
    return &context->body.items[i].count;
}

static uint32_t target_position(const struct target_list *list, struct location at, uint64_t id)
{
    uint32_t low = 0, high = list->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (target_precedes(&list->items[middle], at, id))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_target(const struct target_list *list, uint32_t i, struct location at,
                      const struct name *name)
{
    return i < list->count && list->items[i].callee == name &&
           location_equal(list->items[i].at, at);
}

struct target_list targets_at(const struct target_list *list, struct location at)
{
    uint32_t first = target_position(list, at, 0);
    uint32_t count = target_position(list, at, UINT64_MAX) - first;
    return (struct target_list){count ? list->items + first : NULL, count, count};
}

struct call_target *context_find_target(const struct context *context, struct location at,
                                        const struct name *callee)
{
    uint32_t i = target_position(&context->targets, at, callee->id);
    return is_target(&context->targets, i, at, callee) ? &context->targets.items[i] : NULL;
}

static uint64_t *listed_count(struct profile *profile, struct target_list *list, struct location at,
                              const struct name *name)
{
    uint32_t i = target_position(list, at, name->id);
    if (!is_target(list, i, at, name)) {
        if (!LIST_RESERVE(profile, list, list->count + 1))
            return NULL;
        LIST_INSERT(list, i, (struct call_target){.at = at, .callee = name});
    }
    return &list->items[i].count;
}

uint64_t *profile_target_count(struct profile *profile, struct context *context, struct location at,
                               const struct name *callee)
{
    if (!profile_body_count(profile, context, at))
        return NULL;
    return listed_count(profile, &context->targets, at, callee);
}

uint64_t *profile_vtable_count(struct profile *profile, struct context *context, struct location at,
                               const struct name *vtable)
{
    return listed_count(profile, &context->vtables, at, vtable);
}

bool profile_add_body(struct profile *profile, struct context *context, struct body_entry entry)
{
    uint32_t i = body_position(context, entry.at);
    if (i < context->body.count && location_equal(context->body.items[i].at, entry.at)) {
        profile_add(profile, &context->body.items[i].count, entry.count);
        return true;
    }
    if (context->body.count - i > MAX_MOVED_ENTRIES)
        return VEC_PUSH(&profile->late,
                        (struct late_count){context, {entry.at, NULL, entry.count}});
    if (!LIST_RESERVE(profile, &context->body, context->body.count + 1))
        return false;
    LIST_INSERT(&context->body, i, entry);
    return true;
}

bool profile_add_listed(struct profile *profile, struct target_list *list, struct call_target entry)
{
    uint32_t i = target_position(list, entry.at, entry.callee->id);
    if (is_target(list, i, entry.at, entry.callee)) {
        profile_add(profile, &list->items[i].count, entry.count);
        return true;
    }
    if (list->count - i > MAX_MOVED_ENTRIES)
        return VEC_PUSH(&profile->late, (struct late_count){list, entry});
    if (!LIST_RESERVE(profile, list, list->count + 1))
        return false;
    LIST_INSERT(list, i, entry);
    return true;
}

static int compare_late(const void *left, const void *right)
{
    const struct late_count *a = left, *b = right;
    if (a->owner != b->owner)
        return COMPARE((uintptr_t)a->owner, (uintptr_t)b->owner);
    if (!location_equal(a->entry.at, b->entry.at) || !a->entry.callee)
        return COMPARE(location_rank(a->entry.at), location_rank(b->entry.at));
    return COMPARE(a->entry.callee->id, b->entry.callee->id);
}

static bool settle_body(struct profile *profile, const struct late_count *late, size_t count)
{
    struct context *context = late->owner;
    size_t total = context->body.count + count;
    if (!LIST_RESERVE(profile, &context->body, total))
        return false;
    for (; count; count--) {
        struct call_target entry = late[count - 1].entry;
        uint32_t i = body_position(context, entry.at);
        LIST_MERGE_STEP(&context->body, i, count, (struct body_entry){entry.at, entry.count});
    }
    context->body.count = (uint32_t)total;
    return true;
}

static bool settle_list(struct profile *profile, const struct late_count *late, size_t count)
{
    struct target_list *list = late->owner;
    size_t total = list->count + count;
    if (!LIST_RESERVE(profile, list, total))
        return false;
    for (; count; count--) {
        struct call_target entry = late[count - 1].entry;
        uint32_t i = target_position(list, entry.at, entry.callee->id);
        LIST_MERGE_STEP(list, i, count, entry);
    }
    list->count = (uint32_t)total;
    return true;
}

// Lists only grow, so an entry that was put off once was put off every time, and is still new.
bool profile_settle(struct profile *profile)
{
    if (!profile->late.count)
        return true;
    VEC_SORT(&profile->late, compare_late);
    struct late_count *late = profile->late.items;
    size_t count = 0;
    for (size_t i = 0; i < profile->late.count; i++) {
        if (count && !compare_late(&late[count - 1], &late[i]))
            profile_add(profile, &late[count - 1].entry.count, late[i].entry.count);
        else
            late[count++] = late[i];
    }
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && late[end].owner == late[first].owner)
            end++;
        ok = late[first].entry.callee ? settle_list(profile, late + first, end - first)
                                      : settle_body(profile, late + first, end - first);
    }
    VEC_FREE(&profile->late);
    return ok;
}
