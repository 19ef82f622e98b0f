// A copy blends the contexts of a function, so an inlinee that the compiler is sure to inline or to
// add to its function's profile gets none. That depends only on the call, and not on what is above
// it, so the inlinees of a copy are judged as those of its original were.
#include "profile/own_profiles.h"

#include "profile/call_graph.h"
#include "profile/merge.h"
#include "profile/totals.h"

struct copier {
    struct profile *profile;
    const struct reach_map *reaches;
    struct call_graph graph;
    // These two go by the id of a name.
    VEC(bool) has_own_profile;
    VEC(uint32_t) cycles;
};

static bool add_calls(struct copier *c, const struct context *context, bool is_inlinee)
{
    for (uint32_t i = 0; i < context->targets.count; i++)
        if (!call_graph_put(
                &c->graph, (struct call_edge){context->function, context->targets.items[i].callee}))
            return false;
    return !is_inlinee || call_graph_put(&c->graph, (struct call_edge){context->parent->function,
                                                                       context->function});
}

static struct error *survey(struct copier *c)
{
    struct profile *profile = c->profile;
    TRY_ALLOC(VEC_RESIZE(&c->has_own_profile, profile->names.by_id.count) &&
              VEC_RESIZE(&c->cycles, profile->names.by_id.count));
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        if (walk.depth)
            profile->has_base_copies |= (context->attributes & CONTEXT_ALSO_IN_BASE) != 0;
        else
            c->has_own_profile.items[context->function->id] = context->total;
        walk.failed = !add_calls(c, context, walk.depth);
    }
    TRY(walk_finish(&walk));
    return call_graph_cycles(&c->graph, &profile->names, c->cycles.items);
}

// The compiler takes callers first, so within a cycle it may be done with the callee already. And
// the linker may keep another file's copy of an inline function, which needs some profile too.
static bool needs_copy(const struct copier *c, const struct context *inlinee)
{
    uint32_t callee = inlinee->function->id, caller = inlinee->parent->function->id;
    if (!inlinee->total)
        return false;
    enum call_reach reach = reach_of(c->reaches, inlinee);
    return reach == REACH_UNSURE || c->cycles.items[callee] == c->cycles.items[caller] ||
           (reach == REACH_SAME_FILE && !c->has_own_profile.items[callee]);
}

static struct error *copy_inlinee(struct profile *profile, struct context *inlinee)
{
    if (!inlinee->head)
        TRY(profile_entry_estimate(profile, inlinee, &inlinee->head));
    return copy_into_base(profile, inlinee);
}

// The root gets back the profiles that are finished, so that no copy is walked.
static struct error *make_copies(struct copier *c)
{
    struct profile *profile = c->profile;
    struct error *error = NULL;
    struct walk walk = {.order = WALK_BY_NAME};
    walk_start_below(&walk, &profile->root);
    context_clear_children(&profile->root);
    while (!error && walk_next_leaving(&walk)) {
        if (!walk.depth)
            error = move_into_base(profile, walk.context);
        else if (needs_copy(c, walk.context))
            error = copy_inlinee(profile, walk.context);
    }
    walk.failed |= !profile_settle(profile);
    return walk_finish_with(&walk, error);
}

static struct error *mark_originals(struct copier *c)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &c->profile->root); walk_next_entering(&walk);) {
        struct context *context = walk.context;
        if (!walk.depth) {
            context->attributes &= ~(uint32_t)CONTEXT_ALSO_IN_BASE;
        } else if (context->parent->attributes & CONTEXT_ALSO_IN_BASE || needs_copy(c, context)) {
            context->attributes |= CONTEXT_ALSO_IN_BASE;
            c->profile->has_base_copies = true;
        }
    }
    return walk_finish(&walk);
}

static struct error *run(struct copier *c)
{
    TRY(survey(c));
    if (c->profile->has_base_copies)
        return NULL;
    TRY(make_copies(c));
    return mark_originals(c);
}

struct error *profile_add_own_profiles(struct profile *profile, const struct reach_map *reaches)
{
    if (profile->flat_contexts)
        return NULL;
    struct copier c = {.profile = profile, .reaches = reaches};
    struct error *error = run(&c);
    call_graph_deinit(&c.graph);
    VEC_FREE(&c.has_own_profile);
    VEC_FREE(&c.cycles);
    return error;
}
