// `pending` holds the nodes still to enter, the next one last. A NULL among them stands for leaving
// the last node of `path`.
#include "profile/walk.h"

#include "base/sort.h"
#include "profile/prefetch.h"

static int compare_steps(const void *left, const void *right)
{
    const struct walk_step *a = left, *b = right;
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return name_compare(a->context->function, b->context->function);
}

DEFINE_SORT(sort_steps, struct walk_step, compare_steps)

void list_children(const struct context *parent, enum walk_order order, struct walk_step *steps)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        struct context *child = parent->children.items[i];
        steps[i] = (struct walk_step){.context = child};
        prefetch_context(child);
        if (parent->children.count == 1)
            return;
        if (order == WALK_BY_NAME)
            steps[i].key = location_rank(child->call_site);
        else if (order == WALK_BY_HASH)
            steps[i].key = call_hash(name_guid(child->function), child->call_site);
    }
    if (order != WALK_ANY_ORDER)
        sort_steps(steps, parent->children.count);
}

static void push_children(struct walk *walk, const struct context *parent)
{
    size_t count = parent->children.count;
    if (!count)
        return;
    if (!VEC_RESERVE(&walk->pending, walk->pending.count + count)) {
        walk->failed = true;
        return;
    }
    struct walk_step *steps = walk->pending.items + walk->pending.count;
    list_children(parent, walk->order, steps);
    for (size_t i = 0; i < count / 2; i++) {
        struct walk_step step = steps[i];
        steps[i] = steps[count - 1 - i];
        steps[count - 1 - i] = step;
    }
    walk->pending.count += count;
}

static void reset(struct walk *walk)
{
    walk->pending.count = walk->path.count = 0;
    walk->descend = false;
}

void walk_start(struct walk *walk, const struct context *start)
{
    reset(walk);
    walk->failed |= !VEC_PUSH(&walk->pending, (struct walk_step){(struct context *)start, 0});
}

void walk_start_below(struct walk *walk, const struct context *start)
{
    reset(walk);
    push_children(walk, start);
}

bool walk_next(struct walk *walk)
{
    if (walk->descend)
        push_children(walk, walk->context);
    if (walk->failed || !walk->pending.count)
        return false;
    struct walk_step *next = &VEC_LAST(&walk->pending);
    walk->leaving = !next->context;
    walk->descend = !walk->leaving;
    if (walk->leaving) {
        walk->pending.count--;
        walk->depth = --walk->path.count;
        walk->context = walk->path.items[walk->depth];
        return true;
    }
    walk->context = next->context;
    prefetch_lists(walk->context);
    if (walk->pending.count > 1 && next[-1].context)
        prefetch_lists(next[-1].context);
    walk->depth = walk->path.count;
    next->context = NULL;
    walk->failed = !VEC_PUSH(&walk->path, walk->context);
    return !walk->failed;
}

bool walk_next_entering(struct walk *walk)
{
    while (walk_next(walk))
        if (!walk->leaving)
            return true;
    return false;
}

bool walk_next_leaving(struct walk *walk)
{
    while (walk_next(walk))
        if (walk->leaving)
            return true;
    return false;
}

void walk_skip_children(struct walk *walk)
{
    walk->descend = false;
}

struct error *walk_finish(struct walk *walk)
{
    VEC_FREE(&walk->pending);
    VEC_FREE(&walk->path);
    return walk->failed ? error_no_memory() : NULL;
}

struct error *walk_finish_with(struct walk *walk, struct error *error)
{
    walk->failed &= !error;
    TRY(walk_finish(walk));
    return error;
}
