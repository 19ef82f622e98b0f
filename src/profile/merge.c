#include "profile/merge.h"

#include "profile/walk.h"

static void add_weighted(struct addition *addition, uint64_t *sum, uint64_t count)
{
    if (__builtin_mul_overflow(count, addition->weight, &count)) {
        count = UINT64_MAX;
        addition->profile->saturated = true;
    }
    profile_add(addition->profile, sum, count);
}

static const struct name *own_name(const struct addition *addition, const struct name *name)
{
    return addition->names ? addition->names[name->id] : name;
}

// Adds the entries whose locations `to` has already, and returns how many others there are.
static uint32_t add_common_entries(struct addition *addition, struct context *to,
                                   const struct context *from)
{
    uint32_t missing = 0, next = 0;
    for (uint32_t i = 0; i < from->body.count; i++) {
        const struct body_entry *entry = &from->body.items[i];
        bool is_next = next < to->body.count && location_equal(to->body.items[next].at, entry->at);
        struct body_entry *sum = is_next ? &to->body.items[next] : context_find_body(to, entry->at);
        if (sum) {
            add_weighted(addition, &sum->count, entry->count);
            next = (uint32_t)(sum - to->body.items) + 1;
        } else {
            missing++;
        }
    }
    return missing;
}

// Merges from the back, so that each entry of `to` moves once.
static void insert_missing_entries(struct addition *addition, struct context *to,
                                   const struct context *from, uint32_t missing)
{
    struct body_entry *items = to->body.items;
    uint32_t unmoved = to->body.count;
    to->body.count += missing;
    for (uint32_t i = from->body.count; missing;) {
        const struct body_entry *entry = &from->body.items[--i];
        for (; unmoved && location_rank(items[unmoved - 1].at) > location_rank(entry->at);
             unmoved--)
            items[unmoved - 1 + missing] = items[unmoved - 1];
        if (unmoved && location_equal(items[unmoved - 1].at, entry->at))
            continue;
        struct body_entry *added = &items[unmoved + --missing];
        *added = (struct body_entry){.at = entry->at};
        add_weighted(addition, &added->count, entry->count);
    }
}

bool add_body(struct addition *addition, struct context *to, const struct context *from)
{
    uint32_t missing = add_common_entries(addition, to, from);
    if (!profile_reserve(addition->profile, to, to->body.count + missing, 0))
        return false;
    insert_missing_entries(addition, to, from, missing);
    return true;
}

static bool add_targets(struct addition *addition, struct target_list *to,
                        const struct target_list *from)
{
    for (uint32_t i = 0; i < from->count; i++) {
        const struct call_target *target = &from->items[i];
        uint64_t *sum = profile_listed_count(addition->profile, to, target->at,
                                             own_name(addition, target->callee));
        if (!sum)
            return false;
        add_weighted(addition, sum, target->count);
    }
    return true;
}

bool add_counts(struct addition *addition, struct context *to, const struct context *from)
{
    to->has_samples = true;
    add_weighted(addition, &to->total, from->total);
    add_weighted(addition, &to->head, from->head);
    return add_body(addition, to, from) &&
           profile_reserve(addition->profile, to, 0, from->targets.count) &&
           add_targets(addition, &to->targets, &from->targets) &&
           add_targets(addition, &to->vtables, &from->vtables);
}

bool add_samples(struct addition *addition, struct context *to, const struct context *from)
{
    if (to->checksum && to->checksum != from->checksum) {
        if (!addition->conflicts++ || name_compare(to->function, addition->first_conflict) < 0)
            addition->first_conflict = to->function;
        return true;
    }
    if (!to->has_samples)
        to->attributes = from->attributes;
    to->checksum = from->checksum;
    return add_counts(addition, to, from);
}

struct error *add_tree(struct addition *addition, struct context *to, const struct context *from)
{
    struct walk walk = {.order = addition->order};
    for (walk_start(&walk, from); to && walk_next(&walk);) {
        const struct context *node = walk.context;
        if (walk.leaving) {
            to = to->parent;
            continue;
        }
        if (walk.depth)
            to = profile_child(addition->profile, to, node->call_site,
                               own_name(addition, node->function));
        size_t conflicts = addition->conflicts;
        walk.failed = !to || (node->has_samples && !add_samples(addition, to, node));
        if (addition->nested && addition->conflicts != conflicts)
            walk_skip_children(&walk);
    }
    return walk_finish(&walk);
}
