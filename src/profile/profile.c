#include "profile/profile.h"

// A node with room for more children than this finds them through a hash index, which lies right
// after the array: twice as many slots as the capacity, each 0 or a child's position plus one.
enum { MAX_UNINDEXED_CHILDREN = 4 };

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
    VEC_FREE(&profile->late);
    free(profile);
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

// Leaves a node with its children and its place in the trie, and nothing else.
static void context_clear_samples(struct context *context)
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
