#include "profile/totals.h"

#include "profile/walk.h"

static uint64_t first_count(const struct context *context)
{
    return context->body.count ? context->body.items[0].count : 0;
}

static uint64_t at_least_once(const struct context *context, uint64_t estimate)
{
    return estimate ? estimate : context->total > 0;
}

uint64_t profile_own_samples(const struct profile *profile, const struct context *context)
{
    uint64_t samples = context->total;
    for (uint32_t i = 0; !profile->flat_contexts && i < context->children.count; i++)
        samples -= MIN(samples, context->children.items[i]->total);
    return samples;
}

uint64_t flat_entry_estimate(const struct context *context)
{
    return context->head ? context->head : at_least_once(context, first_count(context));
}

// A function on the way down through first inlinees, and its estimate so far.
struct entry_frame {
    uint64_t first_site, sum;
};

static struct entry_frame open_frame(const struct context *context)
{
    uint64_t first_site = UINT64_MAX;
    for (size_t i = 0; i < context->children.count; i++)
        first_site = MIN(first_site, location_rank(context->children.items[i]->call_site));
    return (struct entry_frame){.first_site = first_site};
}

static bool starts_in_body(const struct context *context, struct entry_frame frame)
{
    return context->body.count && (!context->children.count ||
                                   location_rank(context->body.items[0].at) < frame.first_site);
}

static struct error *estimate_nested(const struct context *start, uint64_t *estimate)
{
    struct entry_frame frame = {.first_site = location_rank(start->call_site)};
    VEC(struct entry_frame) callers = {0};
    struct walk walk = {0};
    for (walk_start(&walk, start); walk_next(&walk);) {
        const struct context *node = walk.context;
        if (walk.leaving && walk.depth < callers.count) {
            uint64_t entered = at_least_once(node, frame.sum);
            frame = callers.items[--callers.count];
            accumulate(&frame.sum, entered);
        } else if (location_rank(node->call_site) != frame.first_site) {
            walk_skip_children(&walk);
        } else {
            walk.failed = !VEC_PUSH(&callers, frame);
            frame = open_frame(node);
            if (starts_in_body(node, frame)) {
                frame.sum = first_count(node);
                walk_skip_children(&walk);
            }
        }
    }
    *estimate = frame.sum;
    VEC_FREE(&callers);
    return walk_finish(&walk);
}

struct error *profile_entry_estimate(const struct profile *profile, const struct context *context,
                                     uint64_t *estimate)
{
    if (!profile->flat_contexts)
        return estimate_nested(context, estimate);
    *estimate = flat_entry_estimate(context);
    return NULL;
}

struct error *profile_estimate_inlinee_heads(struct profile *profile)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_leaving(&walk);) {
        struct context *context = walk.context;
        if (!walk.depth)
            continue;
        struct entry_frame frame = open_frame(context);
        for (size_t i = 0; i < context->children.count; i++)
            if (location_rank(context->children.items[i]->call_site) == frame.first_site)
                profile_add(profile, &frame.sum, context->children.items[i]->head);
        context->head = at_least_once(context, starts_in_body(context, frame) ? first_count(context)
                                                                              : frame.sum);
    }
    return walk_finish(&walk);
}

struct error *profile_recompute_totals(struct profile *profile)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_leaving(&walk);) {
        struct context *context = walk.context;
        context->total = 0;
        for (size_t i = 0; i < context->body.count; i++)
            profile_add(profile, &context->total, context->body.items[i].count);
        for (size_t i = 0; !profile->flat_contexts && i < context->children.count; i++)
            profile_add(profile, &context->total, context->children.items[i]->total);
    }
    return walk_finish(&walk);
}

static void raise_to_target_sums(struct profile *profile, struct context *context)
{
    const struct target_list *targets = &context->targets;
    for (size_t i = 0, next = 0; next < targets->count; i++) {
        struct body_entry *entry = &context->body.items[i];
        uint64_t sum = 0;
        while (next < targets->count && location_equal(targets->items[next].at, entry->at))
            profile_add(profile, &sum, targets->items[next++].count);
        entry->count = MAX(entry->count, sum);
    }
}

struct error *profile_raise_to_target_sums(struct profile *profile, bool precise)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        raise_to_target_sums(profile, walk.context);
        if (!profile->flat_contexts && !precise)
            walk_skip_children(&walk);
    }
    return walk_finish(&walk);
}
