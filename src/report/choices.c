// Each context of the tree ended up in one place of the refined profile: inside the place of its
// caller if that has such an inlinee, and else in its function's top-level profile.
//
//     the tree                    its place
//     [main]                      main
//     [main:2 @ big]              big
//     [main:2 @ big:1 @ hot]      big, 1: hot       chosen
#include "report/choices.h"

#include "profile/layout.h"
#include "profile/walk.h"

static void take_from_caller(const struct context *callee)
{
    struct context *caller = callee->parent;
    const struct call_target *target =
        context_find_target(caller, callee->call_site, callee->function);
    if (!target)
        return;
    uint64_t calls = MIN(target->count, context_find_body(caller, callee->call_site)->count);
    caller->total -= MIN(calls, caller->total);
}

// Returns the context's place, or NULL if it has none.
static const struct context *mark(struct context *context, const struct context *callers_place,
                                  const struct profile *refined)
{
    const struct name *name =
        names_find(&refined->names, context->function->text, context->function->length);
    if (!name)
        return NULL;
    const struct context *inlinee =
        callers_place ? context_find_child(callers_place, context->call_site, name) : NULL;
    if (!inlinee)
        return context_find_child(&refined->root, (struct location){0}, name);
    context->attributes |= inlinee->attributes & CONTEXT_SHOULD_INLINE;
    take_from_caller(context);
    return inlinee;
}

struct error *mark_choices(struct profile *tree, struct profile *refined)
{
    // A copy has the inlinees that were chosen elsewhere, and not for the profile that holds it.
    if (!refined->flat_contexts)
        TRY(profile_remove_base_copies(refined));
    VEC(const struct context *) places = {0}; // Of the contexts on the walk's path.
    struct walk walk = {0};
    for (walk_start_below(&walk, &tree->root); walk_next_entering(&walk);) {
        places.count = MIN(places.count, walk.depth);
        const struct context *place =
            mark(walk.context, places.count ? VEC_LAST(&places) : NULL, refined);
        walk.failed = !VEC_PUSH(&places, place);
    }
    VEC_FREE(&places);
    return walk_finish(&walk);
}
