#include "profile/merge.h"

#include "profile/walk.h"

static uint64_t weighted(struct addition *addition, uint64_t count)
{
    if (!__builtin_mul_overflow(count, addition->weight, &count))
        return count;
    addition->profile->saturated = true;
    return UINT64_MAX;
}

static const struct name *own_name(const struct addition *addition, const struct name *name)
{
    return addition->names ? addition->names[name->id] : name;
}

bool add_body(struct addition *addition, struct context *to, const struct context *from)
{
    struct profile *profile = addition->profile;
    if (to->body.capacity < from->body.count && !profile_reserve(profile, to, from->body.count, 0))
        return false;
    // The two lists are much the same, so a step along `to` mostly spares the search.
    enum { MAX_STEPS = 8 };
    for (uint32_t i = 0, next = 0; i < from->body.count; i++) {
        struct body_entry entry = from->body.items[i];
        entry.count = weighted(addition, entry.count);
        uint32_t end = MIN(next + MAX_STEPS, to->body.count);
        while (next < end && location_rank(to->body.items[next].at) < location_rank(entry.at))
            next++;
        if (next < end && location_equal(to->body.items[next].at, entry.at))
            profile_add(profile, &to->body.items[next++].count, entry.count);
        else if (!profile_add_body(profile, to, entry))
            return false;
    }
    return true;
}

static bool add_targets(struct addition *addition, struct target_list *to,
                        const struct target_list *from)
{
    for (uint32_t i = 0; i < from->count; i++) {
        struct call_target target = from->items[i];
        target.callee = own_name(addition, target.callee);
        target.count = weighted(addition, target.count);
        if (!profile_add_listed(addition->profile, to, target))
            return false;
    }
    return true;
}

bool add_counts(struct addition *addition, struct context *to, const struct context *from)
{
    to->has_samples = true;
    profile_add(addition->profile, &to->total, weighted(addition, from->total));
    profile_add(addition->profile, &to->head, weighted(addition, from->head));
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

struct error *copy_into_base(struct profile *profile, const struct context *context)
{
    struct context *base =
        profile_child(profile, &profile->root, (struct location){0}, context->function);
    TRY_ALLOC(base);
    return add_tree(&(struct addition){.profile = profile, .weight = 1, .nested = true}, base,
                    context);
}

struct error *move_into_base(struct profile *profile, struct context *context)
{
    if (context_find_child(&profile->root, (struct location){0}, context->function))
        return copy_into_base(profile, context);
    TRY_ALLOC(profile_attach(profile, &profile->root, (struct location){0}, context));
    return NULL;
}
