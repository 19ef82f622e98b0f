#include "profile/graft.h"

#include "profile/merge.h"

struct twins {
    struct context *kept, *given;
};

typedef VEC(struct twins) twins_list;

// Leaves `given` with only what it has more than `kept`.
static void reduce_to_excess(struct twins pair)
{
    for (uint32_t i = 0; i < pair.given->body.count; i++) {
        struct body_entry *given = &pair.given->body.items[i];
        const struct body_entry *kept = context_find_body(pair.kept, given->at);
        given->count -= kept ? MIN(kept->count, given->count) : 0;
    }
}

static bool graft_node(struct profile *profile, struct twins pair, enum graft_rule rule,
                       twins_list *pending)
{
    if (rule == GRAFT_LARGER_BODY)
        reduce_to_excess(pair);
    pair.kept->attributes |= pair.given->attributes;
    pair.kept->checksum = MAX(pair.kept->checksum, pair.given->checksum);
    if (pair.given->has_samples &&
        !add_counts(&(struct addition){.profile = profile, .weight = 1}, pair.kept, pair.given))
        return false;
    for (uint32_t i = 0; i < pair.given->children.count; i++) {
        struct context *child = pair.given->children.items[i];
        struct context *twin = context_find_child(pair.kept, child->call_site, child->function);
        if (twin ? !VEC_PUSH(pending, (struct twins){twin, child})
                 : !profile_attach(profile, pair.kept, child->call_site, child))
            return false;
    }
    return true;
}

struct error *profile_graft(struct profile *profile, struct profile *part, enum graft_rule rule)
{
    arena_absorb(&profile->arena, &part->arena);
    profile->saturated |= part->saturated;
    twins_list pending = {0};
    bool grafted = VEC_PUSH(&pending, (struct twins){&profile->root, &part->root});
    while (grafted && pending.count)
        grafted = graft_node(profile, pending.items[--pending.count], rule, &pending);
    VEC_FREE(&pending);
    return grafted && profile_settle(profile) ? NULL : error_no_memory();
}
