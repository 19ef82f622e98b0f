// A subtree with no counterpart moves as a whole, and each merge uses up a node, so all promotions
// together take time in proportion to the trie.
//
// A recursive context lies inside its own destination. llvm-profgen leaves it there until the merge
// is over, so [f:1 @ f:1 @ f] is merged into [f:1 @ f], which is about to vanish, and its counts
// are lost. Which counts those are depends on the order of the children and on their being listed
// while they change; both are as in LLVM.
#include "profile/promote.h"

#include "profile/merge.h"

struct context *holder_of_samples(const struct promoter *promoter, struct context *context)
{
    while (context->mark == FATE_MOVED)
        context = move_map_find(&promoter->moves, (uintptr_t)context)->value;
    return context;
}

static bool move_samples(struct promoter *promoter, struct context *from, struct context *to)
{
    struct move_map_entry *move = move_map_put(&promoter->moves, (uintptr_t)from);
    if (!move)
        return false;
    move->value = to;
    struct context place = *to;
    *to = *from;
    to->parent = place.parent;
    to->call_site = place.call_site;
    to->children = place.children;
    from->mark = FATE_MOVED;
    return true;
}

static bool merge_node(struct promoter *promoter, struct context *from, struct context *to)
{
    if (!from->has_samples)
        return true;
    if (!to->has_samples)
        return move_samples(promoter, from, to);
    to = holder_of_samples(promoter, to);
    to->attributes |= from->attributes & CONTEXT_SHOULD_INLINE;
    from->mark = FATE_MERGED;
    return add_samples(&(struct addition){.profile = promoter->profile, .weight = 1}, to, from) &&
           profile_settle(promoter->profile);
}

// Lists the children of the last frame's source, and goes on after the one last taken.
static bool list_steps(struct promoter *promoter)
{
    struct promotion_frame *frame = &VEC_LAST(&promoter->frames);
    bool resumed = frame->next_step > frame->first_step;
    const struct context *last =
        resumed ? promoter->steps.items[frame->next_step - 1].context : NULL;
    if (!VEC_RESIZE(&promoter->steps, frame->first_step + frame->from->children.count))
        return false;
    list_children(frame->from, promoter->order, promoter->steps.items + frame->first_step);
    while (resumed && promoter->steps.items[frame->next_step - 1].context != last)
        frame->next_step++;
    return true;
}

static bool open_frame(struct promoter *promoter, struct context *from, struct context *to)
{
    size_t step = promoter->steps.count;
    return merge_node(promoter, from, to) &&
           VEC_PUSH(&promoter->frames, (struct promotion_frame){from, to, step, step});
}

// A child that arrived too late to be taken is left without a parent. LLVM frees it and uses it
// again later; here it is promoted in its function's turn, if that is still to come.
static void close_frame(struct promoter *promoter)
{
    const struct promotion_frame *frame = &promoter->frames.items[--promoter->frames.count];
    for (uint32_t i = 0; i < frame->from->children.count; i++)
        if (frame->from->children.items[i]->parent == frame->from)
            frame->from->children.items[i]->parent = NULL;
    context_clear_children(frame->from);
    promoter->steps.count = frame->first_step;
}

static bool take_step(struct promoter *promoter)
{
    struct promotion_frame *frame = &VEC_LAST(&promoter->frames);
    struct context *from = frame->from;
    if (promoter->steps.count - frame->first_step != from->children.count && !list_steps(promoter))
        return false;
    if (frame->next_step == promoter->steps.count) {
        close_frame(promoter);
        return true;
    }
    struct context *child = promoter->steps.items[frame->next_step++].context;
    struct context *twin = context_find_child(frame->to, child->call_site, child->function);
    return twin ? open_frame(promoter, child, twin)
                : profile_attach(promoter->profile, frame->to, child->call_site, child);
}

static bool is_below(const struct context *context, const struct context *ancestor)
{
    while (context && context != ancestor)
        context = context->parent;
    return context;
}

bool promote(struct promoter *promoter, struct context *context)
{
    struct context *root = &promoter->profile->root;
    if (context->mark != FATE_OPEN || context->parent == root)
        return true;
    struct context *base = context_find_child(root, (struct location){0}, context->function);
    bool merges_into_itself = base && !promoter->precise && is_below(context, base);
    promoter->order = merges_into_itself ? WALK_BY_HASH : WALK_ANY_ORDER;
    if (!merges_into_itself && context->parent)
        context_detach(context);
    if (!base)
        return profile_attach(promoter->profile, root, (struct location){0}, context);

    bool ok = open_frame(promoter, context, base);
    while (ok && promoter->frames.count)
        ok = take_step(promoter);
    if (merges_into_itself)
        context_detach(context);
    return ok;
}

void promoter_deinit(struct promoter *promoter)
{
    move_map_deinit(&promoter->moves);
    VEC_FREE(&promoter->frames);
    VEC_FREE(&promoter->steps);
}
