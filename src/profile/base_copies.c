// With merged base profiles, the node at path P holds its own context and a copy of every node at a
// path that is P after one more caller:
//
//     bar = [bar] + (foo:2 @ bar)        (foo:2 @ bar) = [foo:2 @ bar] + (main:1 @ foo:2 @ bar)
//
// So each inlinee is subtracted from the node whose path lacks the outermost caller. Going breadth
// first, it is subtracted while it still holds its own copies, which is how it was added.
//
// Where only some inlinees were copied, a path starts at the outermost of those.
#include "profile/layout.h"

#include "profile/totals.h"
#include "profile/walk.h"

enum { HELD_A_COPY = 1 };

struct copy {
    struct context *inlinee;
    struct context *holder; // Where its counts are too; NULL if nowhere.
};

struct copies {
    struct copy *items;
    size_t count, capacity;
};

static void subtract(uint64_t *count, uint64_t amount)
{
    *count -= MIN(*count, amount);
}

// Both lists have the same order. An entry that holds nothing but the copy is removed.
static void subtract_targets(struct target_list *list, const struct target_list *copy)
{
    uint32_t kept = 0;
    for (uint32_t i = 0, next = 0; i < list->count; i++) {
        struct call_target target = list->items[i];
        while (next < copy->count &&
               target_precedes(&copy->items[next], target.at, target.callee->id))
            next++;
        bool copied = next < copy->count && copy->items[next].callee == target.callee &&
                      location_equal(copy->items[next].at, target.at);
        if (copied)
            subtract(&target.count, copy->items[next].count);
        if (!copied || target.count)
            list->items[kept++] = target;
    }
    list->count = kept;
}

static void subtract_copy(struct context *holder, const struct context *copy)
{
    holder->mark = HELD_A_COPY;
    subtract(&holder->total, copy->total);
    subtract(&holder->head, copy->head);
    subtract_targets(&holder->targets, &copy->targets);
    subtract_targets(&holder->vtables, &copy->vtables);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < holder->body.count; i++) {
        struct body_entry entry = holder->body.items[i];
        const struct body_entry *copied = context_find_body(copy, entry.at);
        if (copied)
            subtract(&entry.count, copied->count);
        if (!copied || entry.count || targets_at(&holder->targets, entry.at).count)
            holder->body.items[kept++] = entry;
    }
    holder->body.count = kept;
}

static bool is_outermost_original(const struct context *inlinee)
{
    const struct context *caller = inlinee->parent;
    bool caller_is_copied = caller->parent->parent && caller->attributes & CONTEXT_ALSO_IN_BASE;
    return inlinee->attributes & CONTEXT_ALSO_IN_BASE && !caller_is_copied;
}

// Files have no head counts for inlinees, so those of top-level profiles lose an estimate.
static struct error *subtract_copies(struct profile *profile, struct copies *queue)
{
    const struct context *root = &profile->root;
    TRY(profile_estimate_inlinee_heads(profile));
    for (uint32_t i = 0; i < root->children.count; i++)
        TRY_ALLOC(VEC_PUSH(queue, (struct copy){.inlinee = root->children.items[i]}));
    for (size_t next = 0; next < queue->count; next++) {
        struct copy copy = queue->items[next];
        if (copy.holder)
            subtract_copy(copy.holder, copy.inlinee);
        for (uint32_t i = 0; i < copy.inlinee->children.count; i++) {
            struct copy below = {.inlinee = copy.inlinee->children.items[i]};
            const struct name *function = below.inlinee->function;
            if (copy.holder)
                below.holder = context_find_child(copy.holder, below.inlinee->call_site, function);
            else if (is_outermost_original(below.inlinee))
                below.holder = context_find_child(root, (struct location){0}, function);
            TRY_ALLOC(VEC_PUSH(queue, below));
        }
    }
    return NULL;
}

struct error *profile_remove_base_copies(struct profile *profile)
{
    struct copies queue = {0};
    struct error *error = subtract_copies(profile, &queue);
    for (size_t i = queue.count; !error && i--;) {
        struct context *context = queue.items[i].inlinee;
        if (context->mark == HELD_A_COPY && !context->total && !context->body.count &&
            !context->children.count)
            context_detach(context);
        context->mark = 0;
        context->attributes &= ~(uint32_t)CONTEXT_ALSO_IN_BASE;
    }
    VEC_FREE(&queue);
    profile->has_base_copies = false;
    return error;
}
