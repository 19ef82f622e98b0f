// The trie keeps its shape. Callees come first, and each takes its calls out of its caller:
//
//     [main]:30:1                     main:70:1
//      1: 10                           1: 10
//      2: 20 foo:15 bar:5      ->      2: 5 bar:5
//     [main:2 @ foo]:55:15             2: foo:55
//      1: 15                            1: 15
//      2: 40                            2: 40
#include "profile/layout.h"

#include "profile/merge.h"

struct nester {
    const struct nest_options *options;
    struct profile *profile;
    VEC(bool) emptied; // For each body entry of one context: is it a call site with no count left?
};

static void take_calls_from_caller(struct profile *profile, const struct context *callee)
{
    struct context *caller = callee->parent;
    profile_add(profile, &caller->total, callee->total);
    const struct call_target *target =
        context_find_target(caller, callee->call_site, callee->function);
    if (!target)
        return;
    struct body_entry *site = context_find_body(caller, callee->call_site);
    uint64_t calls = MIN(target->count, site->count);
    site->count -= calls;
    caller->total -= MIN(calls, caller->total);
}

// Removes the targets that have become inlinees, and the call sites that have no count left.
static bool remove_inlined_calls(struct nester *n, struct context *caller)
{
    n->emptied.count = 0;
    if (!VEC_RESIZE(&n->emptied, caller->body.count))
        return false;
    for (uint32_t i = 0; i < caller->children.count; i++) {
        const struct body_entry *site =
            context_find_body(caller, caller->children.items[i]->call_site);
        if (site && !site->count)
            n->emptied.items[site - caller->body.items] = true;
    }

    struct target_list *targets = &caller->targets;
    uint32_t entries_kept = 0, targets_kept = 0;
    for (uint32_t i = 0, next = 0; i < caller->body.count; i++) {
        struct body_entry entry = caller->body.items[i];
        bool loses_other_targets = n->emptied.items[i] && !n->options->precise;
        uint32_t targets_before = targets_kept;
        for (; next < targets->count && location_equal(targets->items[next].at, entry.at); next++)
            if (!loses_other_targets &&
                !context_find_child(caller, entry.at, targets->items[next].callee))
                targets->items[targets_kept++] = targets->items[next];
        if (!n->emptied.items[i] || targets_kept > targets_before)
            caller->body.items[entries_kept++] = entry;
    }
    caller->body.count = entries_kept;
    targets->count = targets_kept;
    return true;
}

static struct error *nest_context(struct nester *n, struct context *context)
{
    bool has_caller = context->parent->has_samples;
    if (!context->has_samples) {
        if (has_caller)
            context_detach(context);
        return NULL;
    }
    TRY_ALLOC(!context->children.count || remove_inlined_calls(n, context));
    if (!has_caller)
        return move_into_base(n->profile, context);
    take_calls_from_caller(n->profile, context);
    if (n->options->merged_bases) {
        TRY(copy_into_base(n->profile, context));
        context->attributes |= CONTEXT_ALSO_IN_BASE;
    }
    return NULL;
}

struct error *profile_nest(struct profile *profile, const struct nest_options *options)
{
    if (!profile->flat_contexts)
        return NULL;
    profile->flat_contexts = false;
    struct nester n = {.options = options, .profile = profile};
    struct error *error = NULL;
    struct walk walk = {.order = WALK_BY_HASH};
    walk_start_below(&walk, &profile->root);
    context_clear_children(&profile->root); // It gets back those that are finished.
    while (!error && walk_next_leaving(&walk))
        error = nest_context(&n, walk.context);
    VEC_FREE(&n.emptied);
    walk.failed |= !profile_settle(profile);
    return walk_finish_with(&walk, error);
}
