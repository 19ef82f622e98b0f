// Taking inlinees out of their callers. The caller gets back the calls that inlining removed:
//
//     main:70:1                [main]:30:1
//      1: 10                    1: 10
//      2: 5 bar:5       ->      2: 20 foo:15 bar:5
//      2: foo:55               [main:2 @ foo]:55:15
//       1: 15                   1: 15
//       2: 40                   2: 40
#include "profile/layout.h"

#include "profile/merge.h"
#include "profile/totals.h"

static bool return_calls(struct profile *profile, struct context *caller,
                         const struct context *inlinee)
{
    struct call_target call = {inlinee->call_site, inlinee->function, inlinee->head};
    caller->total -= MIN(inlinee->total, caller->total);
    profile_add(profile, &caller->total, inlinee->head);
    return profile_add_body(profile, caller, (struct body_entry){call.at, call.count}) &&
           profile_add_listed(profile, &caller->targets, call);
}

static struct error *inlinees_to_contexts(struct profile *profile)
{
    TRY(profile_estimate_inlinee_heads(profile));
    // In order, as a total that is too small for its inlinees stops at 0.
    struct walk walk = {.order = WALK_BY_NAME};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);)
        walk.failed = walk.depth && !return_calls(profile, walk.context->parent, walk.context);
    profile->flat_contexts = true;
    walk.failed |= !profile_settle(profile);
    return walk_finish(&walk);
}

static bool add_to_function(struct addition *addition, const struct context *context)
{
    struct profile *profile = addition->profile;
    struct context *base =
        profile_child(profile, &profile->root, (struct location){0}, context->function);
    if (!base)
        return false;
    // As in llvm-profdata, only flat contexts are refused for their checksum.
    return addition->nested && base->has_samples ? add_counts(addition, base, context)
                                                 : add_samples(addition, base, context);
}

struct error *profile_flatten(struct profile *profile)
{
    struct addition addition = {.profile = profile, .weight = 1, .nested = !profile->flat_contexts};
    if (addition.nested)
        TRY(inlinees_to_contexts(profile));
    profile->flat_contexts = false;
    struct walk walk = {.order = WALK_BY_NAME};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);)
        if (walk.depth && walk.context->has_samples)
            walk.failed = !add_to_function(&addition, walk.context);
    TRY(walk_finish(&walk));
    TRY_ALLOC(profile_settle(profile));

    for (uint32_t i = profile->root.children.count; i--;) {
        struct context *base = profile->root.children.items[i];
        context_clear_children(base);
        if (!base->has_samples) {
            context_detach(base);
        } else if (addition.nested) {
            base->head = 0;
            base->head = flat_entry_estimate(base);
        } else {
            base->attributes = 0;
        }
    }
    return NULL;
}

struct error *profile_unnest(struct profile *profile)
{
    if (profile->flat_contexts)
        return NULL;
    TRY(profile_remove_base_copies(profile));
    return inlinees_to_contexts(profile);
}

struct error *profile_clear_attributes(struct profile *profile)
{
    profile->preinlined = false;
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);)
        walk.context->attributes &=
            walk.depth && !profile->flat_contexts ? CONTEXT_ALSO_IN_BASE : 0;
    return walk_finish(&walk);
}
