// A function's counts are compared as shares of its samples, and that is discounted by how much its
// share of the program differs. With b and t for its samples, and B and T for the program's:
//
//     function similarity = (1 - sum(|b_i/b - t_i/t|) / 2) * (1 - |b/B - t/T|)
//     program similarity  = sum(function similarity * (b/B + t/T) / 2)
//
// Each trie is walked in turn, with the twin of each node in the other. What has a twin is counted
// in the walk of the test profile.
#include "profile/overlap.h"

#include "profile/walk.h"

#include <math.h>

// Less than this is an error of rounding, and too small to be printed.
#define NEGLIGIBLE 0.000005

struct twin_walk {
    struct walk walk;
    const struct name *const *other_names; // By our own name ids.
    VEC(struct context *) twins;           // By depth; NULL where there is none.
};

struct comparison {
    struct profile *const *profiles;
    const uint64_t *hot;
    struct overlap *overlap;
    VEC(const struct name *) other_names[SIDES];
    struct twin_walk functions, inlinees;
};

// One function's two versions, of which one may be NULL, and what is known of them so far.
struct pair {
    struct context *contexts[SIDES];
    struct sample_overlap counts;
    uint64_t max_count[SIDES];
    double difference;
};

static enum side other(enum side side)
{
    return side == BASE ? TEST : BASE;
}

static void add(struct comparison *c, uint64_t *sum, uint64_t count)
{
    c->overlap->saturated |= count > UINT64_MAX - *sum;
    accumulate(sum, count);
}

static void twin_walk_start(struct comparison *c, struct twin_walk *w, enum side side,
                            const struct context *start, struct context *twin)
{
    w->other_names = c->other_names[side].items;
    w->twins.count = 0;
    w->walk.failed |= !VEC_PUSH(&w->twins, twin);
    walk_start(&w->walk, start);
}

// Leaves the node's twin last in `twins`.
static bool twin_walk_next(struct twin_walk *w)
{
    if (!walk_next_entering(&w->walk))
        return false;
    const struct context *node = w->walk.context;
    if (w->walk.depth) {
        w->twins.count = w->walk.depth;
        struct context *twin = VEC_LAST(&w->twins);
        if (twin)
            twin = context_find_child(twin, node->call_site, w->other_names[node->function->id]);
        w->walk.failed = !VEC_PUSH(&w->twins, twin);
    }
    return !w->walk.failed;
}

// Adds up the body counts of a function, or of a root's whole trie. Returns the largest.
static uint64_t sum_counts(struct comparison *c, const struct context *start, uint64_t *sum)
{
    struct walk *walk = &c->inlinees.walk;
    uint64_t largest = 0;
    for (walk_start(walk, start); walk_next_entering(walk);) {
        for (uint32_t i = 0; i < walk->context->body.count; i++) {
            add(c, sum, walk->context->body.items[i].count);
            largest = MAX(largest, walk->context->body.items[i].count);
        }
        if (start->parent && c->profiles[BASE]->flat_contexts)
            walk_skip_children(walk);
    }
    return largest;
}

static double share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static void count_member(struct set_overlap *set, bool in_base, bool in_test)
{
    set->common += in_base && in_test;
    set->unique[BASE] += in_base && !in_test;
    set->unique[TEST] += in_test && !in_base;
}

static void compare_body(struct comparison *c, struct pair *pair, enum side side,
                         const struct context *node, const struct context *twin)
{
    struct sample_overlap *counts = &pair->counts;
    for (uint32_t i = 0; i < node->body.count; i++) {
        const struct body_entry *entry = &node->body.items[i];
        const struct body_entry *twin_entry = twin ? context_find_body(twin, entry->at) : NULL;
        if (twin_entry && side == BASE)
            continue;
        uint64_t count[SIDES];
        count[side] = entry->count;
        count[other(side)] = twin_entry ? twin_entry->count : 0;
        if (!twin_entry)
            add(c, &counts->unique[side], entry->count);
        add(c, &counts->minima, MIN(count[BASE], count[TEST]));
        add(c, &counts->maxima, MAX(count[BASE], count[TEST]));
        pair->difference += fabs(share(count[BASE], counts->samples[BASE]) -
                                 share(count[TEST], counts->samples[TEST]));
        if (twin || entry->count >= c->hot[side])
            count_member(&c->overlap->hot_blocks, count[BASE] >= c->hot[BASE],
                         count[TEST] >= c->hot[TEST]);
    }
}

static void compare_entries(struct comparison *c, struct pair *pair, enum side side)
{
    struct twin_walk *w = &c->inlinees;
    twin_walk_start(c, w, side, pair->contexts[side], pair->contexts[other(side)]);
    while (twin_walk_next(w)) {
        compare_body(c, pair, side, w->walk.context, VEC_LAST(&w->twins));
        if (c->profiles[side]->flat_contexts)
            walk_skip_children(&w->walk);
    }
}

static void add_to_program(struct comparison *c, struct pair *pair)
{
    struct sample_overlap *program = &c->overlap->counts, *counts = &pair->counts;
    bool hot[SIDES];
    double weight[SIDES];
    for (enum side side = BASE; side < SIDES; side++) {
        add(c, &program->unique[side], counts->unique[side]);
        hot[side] = pair->contexts[side] && pair->max_count[side] >= c->hot[side];
        weight[side] = share(counts->samples[side], program->samples[side]);
    }
    add(c, &program->minima, counts->minima);
    add(c, &program->maxima, counts->maxima);
    count_member(&c->overlap->functions, pair->contexts[BASE], pair->contexts[TEST]);
    count_member(&c->overlap->hot_functions, hot[BASE], hot[TEST]);

    double alike = 1 - pair->difference / 2;
    if (pair->contexts[BASE] && pair->contexts[TEST] && alike >= NEGLIGIBLE)
        counts->similarity = alike * (1 - fabs(weight[BASE] - weight[TEST]));
    program->similarity += counts->similarity * (weight[BASE] + weight[TEST]) / 2;
}

static bool compare_function(struct comparison *c, struct pair *pair)
{
    for (enum side side = BASE; side < SIDES; side++)
        if (pair->contexts[side])
            pair->max_count[side] =
                sum_counts(c, pair->contexts[side], &pair->counts.samples[side]);
    for (enum side side = BASE; side < SIDES; side++)
        if (pair->contexts[side])
            compare_entries(c, pair, side);
    add_to_program(c, pair);
    struct function_overlap function = {pair->contexts[TEST], pair->contexts[BASE],
                                        pair->max_count[TEST], pair->counts};
    return !function.test || VEC_PUSH(&c->overlap->test_functions, function);
}

static void compare_functions(struct comparison *c, enum side side)
{
    struct twin_walk *w = &c->functions;
    twin_walk_start(c, w, side, &c->profiles[side]->root, &c->profiles[other(side)]->root);
    while (twin_walk_next(w)) {
        struct context *twin = VEC_LAST(&w->twins);
        struct pair pair = {0};
        pair.contexts[side] = w->walk.context;
        pair.contexts[other(side)] = twin && twin->has_samples ? twin : NULL;
        if (w->walk.context->has_samples && (side == TEST || !pair.contexts[TEST]))
            w->walk.failed = !compare_function(c, &pair);
        if (w->walk.depth && !c->profiles[side]->flat_contexts)
            walk_skip_children(&w->walk);
    }
}

static struct error *compare(struct comparison *c)
{
    struct sample_overlap *program = &c->overlap->counts;
    for (enum side side = BASE; side < SIDES; side++) {
        const struct names *names = &c->profiles[side]->names;
        for (size_t i = 0; i < names->by_id.count; i++) {
            const struct name *name =
                names_import(&c->profiles[other(side)]->names, names->by_id.items[i]);
            TRY_ALLOC(name && VEC_PUSH(&c->other_names[side], name));
        }
        sum_counts(c, &c->profiles[side]->root, &program->samples[side]);
    }
    compare_functions(c, TEST);
    compare_functions(c, BASE);
    if (fabs(program->similarity - 1) < NEGLIGIBLE)
        program->similarity = 1;
    return NULL;
}

struct error *profile_overlap(struct profile *const profiles[SIDES], const uint64_t hot[SIDES],
                              struct overlap *overlap)
{
    // Sums of fractions depend on their order, so it is that of names.
    struct comparison c = {.profiles = profiles,
                           .hot = hot,
                           .overlap = overlap,
                           .functions.walk.order = WALK_BY_NAME,
                           .inlinees.walk.order = WALK_BY_NAME};
    struct error *error = compare(&c);
    for (enum side side = BASE; side < SIDES; side++)
        VEC_FREE(&c.other_names[side]);
    VEC_FREE(&c.functions.twins);
    VEC_FREE(&c.inlinees.twins);
    return walk_finish_with(&c.functions.walk, walk_finish_with(&c.inlinees.walk, error));
}
