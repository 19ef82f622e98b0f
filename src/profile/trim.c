#include "profile/trim.h"

#include "profile/merge.h"

struct trimmer {
    const struct trim_options *options;
    struct addition addition;
    struct context sums; // The root of a trie of the cold contexts, cut short.
    VEC(const struct context *) frames;
};

// Finds or adds, under `root`, the context made of the innermost `depth` frames of `context`.
static struct context *ending_of(struct trimmer *t, struct context *root,
                                 const struct context *context, uint32_t depth)
{
    t->frames.count = 0;
    for (; context->parent && t->frames.count < depth; context = context->parent)
        if (!VEC_PUSH(&t->frames, context))
            return NULL;
    struct context *node = root;
    while (node && t->frames.count) {
        const struct context *frame = t->frames.items[--t->frames.count];
        struct location call_site = node == root ? (struct location){0} : frame->call_site;
        node = profile_child(t->addition.profile, node, call_site, frame->function);
    }
    return node;
}

static bool add_to_sums(struct trimmer *t, struct context *context)
{
    struct context *sum = ending_of(t, &t->sums, context, t->options->depth);
    context->attributes = 0;
    return sum && add_samples(&t->addition, sum, context);
}

static struct error *remove_cold(struct trimmer *t, struct profile *profile)
{
    // In order, as the first of two conflicting checksums wins.
    struct walk walk = {.order = t->options->merge ? WALK_BY_NAME : WALK_ANY_ORDER};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        struct context *context = walk.context;
        if (!profile->flat_contexts || (t->options->top_level_only && !t->options->merge))
            walk_skip_children(&walk);
        if (!context->has_samples || context->total >= t->options->threshold)
            continue;
        walk.failed = t->options->merge && !add_to_sums(t, context);
        profile_remove_record(profile, context);
    }
    walk.failed |= !profile_settle(profile);
    return walk_finish(&walk);
}

static struct error *put_sums_back(struct trimmer *t, struct profile *profile)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &t->sums); walk_next_entering(&walk);) {
        const struct context *sum = walk.context;
        if (!sum->has_samples)
            continue;
        struct context *place = ending_of(t, &profile->root, sum, UINT32_MAX);
        bool dropped = t->options->trim && sum->total < t->options->threshold;
        walk.failed =
            !place || ((place->has_samples || !dropped) && !add_samples(&t->addition, place, sum));
    }
    walk.failed |= !profile_settle(profile);
    return walk_finish(&walk);
}

struct error *profile_trim_cold(struct profile *profile, const struct trim_options *options)
{
    if (!options->trim && !options->merge)
        return NULL;
    if (options->merge && !options->depth)
        return error_new(ERROR_USAGE, "cold contexts cannot be cut to 0 frames, as their own "
                                      "function is one; give a depth of 1 or more");
    struct trimmer t = {.options = options, .addition = {.profile = profile, .weight = 1}};
    struct error *error = remove_cold(&t, profile);
    if (!error)
        error = put_sums_back(&t, profile);
    VEC_FREE(&t.frames);
    return error;
}
