// Shows each node of a profile to a visitor, copied into the public structures.
#include "profile/walk.h"
#include "profile/order.h"
#include "public/call.h"

// Reused from node to node.
struct node_copy {
    VEC(struct csprof_count) counts;
    VEC(struct csprof_call) calls;
    struct sorted_targets sorted;
};

static struct csprof_location public_location(struct location at)
{
    return (struct csprof_location){at.offset, at.discriminator};
}

static bool copy_counts(struct node_copy *copy, const struct context *context)
{
    copy->counts.count = copy->calls.count = 0;
    // The counts point into the calls, which so must not move.
    if (!VEC_RESERVE(&copy->counts, context->body.count) ||
        !VEC_RESERVE(&copy->calls, context->targets.count))
        return false;
    for (size_t i = 0; i < context->body.count; i++) {
        const struct body_entry *entry = &context->body.items[i];
        if (!sort_targets_at(context, entry->at, &copy->sorted))
            return false;
        copy->counts.items[copy->counts.count++] = (struct csprof_count){
            public_location(entry->at), entry->count,
            copy->sorted.count ? &copy->calls.items[copy->calls.count] : NULL, copy->sorted.count};
        for (size_t j = 0; j < copy->sorted.count; j++) {
            const struct call_target *target = &copy->sorted.items[j];
            copy->calls.items[copy->calls.count++] =
                (struct csprof_call){target->callee->text, target->count};
        }
    }
    return true;
}

static struct error *visit_all(struct walk *walk, struct node_copy *copy, csprof_visitor *visit,
                               void *data)
{
    while (walk_next_entering(walk)) {
        const struct context *context = walk->context;
        TRY_ALLOC(copy_counts(copy, context));
        struct csprof_context shown = {.function = context->function->text,
                                       .depth = walk->depth,
                                       .call_site = public_location(context->call_site),
                                       .total = context->total,
                                       .head = context->head,
                                       .checksum = context->checksum,
                                       .counts = copy->counts.items,
                                       .count_count = copy->counts.count};
        enum csprof_step step = visit(&shown, data);
        if (step == CSPROF_STOP)
            break;
        if (step == CSPROF_SKIP_CHILDREN)
            walk_skip_children(walk);
    }
    return NULL;
}

struct csprof_error *csprof_walk(const struct csprof_profile *profile, csprof_visitor *visit,
                                 void *data)
{
    struct node_copy copy = {0};
    struct walk walk = {.order = WALK_BY_NAME};
    walk_start_below(&walk, &inner_profile(profile)->root);
    struct error *error = walk_finish_with(&walk, visit_all(&walk, &copy, visit, data));
    VEC_FREE(&copy.counts);
    VEC_FREE(&copy.calls);
    VEC_FREE(&copy.sorted);
    return public_error(error);
}
