#include "profile/profile.h"

#include <string.h>

// A node with room for more children than this finds them through a hash index, which lies right
// after the array: twice as many slots as the capacity, each 0 or a child's position plus one.
enum { MAX_UNINDEXED_CHILDREN = 4 };

#define MAX_LIST_CAPACITY (UINT32_C(1) << 30)

#define LIST_RESERVE(profile, list, total)                                                  \
    ((total) <= (list)->capacity ||                                                         \
     grow_list(&(profile)->arena, (void *)&(list)->items, (list)->count, &(list)->capacity, \
               (total), sizeof *(list)->items))

// Opens a gap at `position`, for which there must be room, and puts the item there.
#define LIST_INSERT(list, position, ...)                                 \
    (memmove((list)->items + (position) + 1, (list)->items + (position), \
             ((list)->count++ - (position)) * sizeof *(list)->items),    \
     (list)->items[position] = (__VA_ARGS__))

struct profile *profile_create(void)
{
    return calloc(1, sizeof(struct profile));
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    arena_deinit(&profile->arena);
    names_deinit(&profile->names);
    VEC_FREE(&profile->symbols);
    free(profile);
}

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

uint64_t *profile_listed_count(struct profile *profile, struct target_list *list,
                               struct location at, const struct name *name)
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
    return profile_listed_count(profile, &context->targets, at, callee);
}

uint64_t *profile_vtable_count(struct profile *profile, struct context *context, struct location at,
                               const struct name *vtable)
{
    return profile_listed_count(profile, &context->vtables, at, vtable);
}

static bool is_indexed(const struct context *parent)
{
    return parent->children.capacity > MAX_UNINDEXED_CHILDREN;
}

static uint32_t *child_slots(const struct context *parent)
{
    return (uint32_t *)(parent->children.items + parent->children.capacity);
}

static uint32_t slot_mask(const struct context *parent)
{
    return parent->children.capacity * 2 - 1;
}

static uint32_t child_hash(struct location call_site, const struct name *function)
{
    return (uint32_t)hash_mix((uintptr_t)function, location_rank(call_site) * 0x9e3779b1);
}

static bool is_child(const struct context *child, struct location call_site,
                     const struct name *function)
{
    return child->function == function && location_equal(child->call_site, call_site);
}

// The slot of a child, or the empty one where it belongs.
static uint32_t *child_slot(const struct context *parent, struct location call_site,
                            const struct name *function)
{
    uint32_t *slots = child_slots(parent), mask = slot_mask(parent);
    uint32_t at = child_hash(call_site, function) & mask;
    while (slots[at] && !is_child(parent->children.items[slots[at] - 1], call_site, function))
        at = (at + 1) & mask;
    return &slots[at];
}

static void index_child(struct context *parent, uint32_t position)
{
    const struct context *child = parent->children.items[position];
    *child_slot(parent, child->call_site, child->function) = position + 1;
}

// Empties a slot, and moves back the entries after it that could no longer be found.
static void clear_slot(struct context *parent, const uint32_t *slot)
{
    uint32_t *slots = child_slots(parent), mask = slot_mask(parent);
    uint32_t hole = (uint32_t)(slot - slots);
    for (uint32_t at = (hole + 1) & mask; slots[at]; at = (at + 1) & mask) {
        const struct context *child = parent->children.items[slots[at] - 1];
        uint32_t home = child_hash(child->call_site, child->function);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            slots[hole] = slots[at];
            hole = at;
        }
    }
    slots[hole] = 0;
}

static bool grow_children(struct profile *profile, struct context *parent)
{
    uint32_t capacity = MAX(parent->children.capacity * 2, 1);
    size_t index_size = capacity > MAX_UNINDEXED_CHILDREN ? 2 * sizeof(uint32_t) : 0;
    if (capacity > MAX_LIST_CAPACITY)
        return false;
    struct context **items = arena_alloc(&profile->arena, capacity, sizeof(void *) + index_size);
    if (!items)
        return false;
    for (uint32_t i = 0; i < parent->children.count; i++)
        items[i] = parent->children.items[i];
    parent->children.items = items;
    parent->children.capacity = capacity;
    for (uint32_t i = 0; index_size && i < parent->children.count; i++)
        index_child(parent, i);
    return true;
}

struct context *context_find_child(const struct context *parent, struct location call_site,
                                   const struct name *function)
{
    if (is_indexed(parent)) {
        uint32_t slot = *child_slot(parent, call_site, function);
        return slot ? parent->children.items[slot - 1] : NULL;
    }
    for (uint32_t i = 0; i < parent->children.count; i++)
        if (is_child(parent->children.items[i], call_site, function))
            return parent->children.items[i];
    return NULL;
}

bool profile_attach(struct profile *profile, struct context *parent, struct location call_site,
                    struct context *context)
{
    if (parent->children.count == parent->children.capacity && !grow_children(profile, parent))
        return false;
    context->parent = parent;
    context->call_site = call_site;
    parent->children.items[parent->children.count++] = context;
    if (is_indexed(parent))
        index_child(parent, parent->children.count - 1);
    return true;
}

struct context *profile_child(struct profile *profile, struct context *parent,
                              struct location call_site, const struct name *function)
{
    struct context *child = context_find_child(parent, call_site, function);
    if (child)
        return child;
    child = ARENA_NEW(&profile->arena, struct context);
    if (!child)
        return NULL;
    child->function = function;
    return profile_attach(profile, parent, call_site, child) ? child : NULL;
}

void context_detach(struct context *context)
{
    struct context *parent = context->parent;
    struct context *last = VEC_LAST(&parent->children);
    uint32_t position = 0;
    if (is_indexed(parent)) {
        uint32_t *slot = child_slot(parent, context->call_site, context->function);
        position = *slot - 1;
        clear_slot(parent, slot);
        if (last != context)
            *child_slot(parent, last->call_site, last->function) = position + 1;
    } else {
        while (parent->children.items[position] != context)
            position++;
    }
    parent->children.items[position] = last;
    parent->children.count--;
}

void context_clear_samples(struct context *context)
{
    *context = (struct context){.parent = context->parent,
                                .function = context->function,
                                .call_site = context->call_site,
                                .children = context->children};
}

void context_clear_children(struct context *context)
{
    context->children.items = NULL;
    context->children.count = context->children.capacity = 0;
}

void profile_remove_record(const struct profile *profile, struct context *context)
{
    if (profile->flat_contexts)
        context_clear_samples(context);
    else
        context_detach(context);
}
