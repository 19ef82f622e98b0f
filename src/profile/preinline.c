// The pre-inliner. The compiler can use a context such as [main:1 @ hot] only if it inlines that
// call. If it does not, the samples belong to the one shared copy of hot, which may be in another
// module and compiled already. So the choice is made here, where all of the program is in view.
// Contexts that will be inlined are marked; the others are *promoted*: they lose their callers and
// merge into their function's top-level profile. This also makes the profile far smaller.
//
// Functions are taken callers first (call_graph.h). By a function's turn, its callers have inlined
// the contexts of it that they want, so the others are promoted, with all below them (promote.h).
// Its top-level profile is then complete, and chooses among its own callees. They wait in a heap,
// the most called first. One is inlined if it is smaller than its call count allows, and then its
// callees join the heap. That ends when the heap is empty or the function has grown to its limit.
//
// Say main calls hot, which is small, and big, which is too large to inline and calls hot too:
//
//     at first     [main] [main:1 @ hot]  [main:2 @ big] [main:2 @ big:1 @ hot]     * = inlined
//     after main   [main] [main:1 @ hot]* [main:2 @ big] [main:2 @ big:1 @ hot]
//     after big    [main] [main:1 @ hot]* [big]          [big:1 @ hot]*
//
// In main's turn, the last context is never a candidate, because big stays out. In big's turn it
// moves up with big, and is inlined there. In hot's turn nothing is left to promote.
//
// Sizes are bytes of machine code in the profiled binary (sizes.h), or else counts of locations.
// One different choice changes all later ones, so even ties must fall as llvm-profgen's do; hence
// the care over the order of children and the shape of the heap. Start reading at run().
#include "profile/preinline.h"

#include "profile/lookup_names.h"
#include "profile/prefetch.h"
#include "profile/promote.h"
#include "profile/survey.h"

struct candidate {
    struct context *context;
    uint64_t calls;
    uint32_t size;
};

struct preinliner {
    struct profile *profile;
    const struct preinline_options *options;
    struct thresholds *thresholds;
    const struct code_facts *code;
    bool precise;
    uint64_t samples_after; // Modulo 2^64, as the survey's: only their difference is used.

    struct survey survey;
    VEC(const struct name *) order;
    VEC(struct walk_step) children;
    VEC(struct candidate) heap;
    struct promoter promoter;
};

static bool order_children(struct preinliner *p, const struct context *parent)
{
    if (!VEC_RESIZE(&p->children, parent->children.count))
        return false;
    list_children(parent, WALK_BY_HASH, p->children.items);
    return true;
}

// Merging a context goes on to its children, so those are fetched too, and their lists.
static ALWAYS_INLINE void prefetch_ahead(struct context *const *contexts, size_t count)
{
    enum { THEIR_LISTS_AHEAD = 1, CHILDREN_AHEAD = 3 };
    prefetch_contexts_ahead(contexts, count);
    if (count <= CHILDREN_AHEAD)
        return;
    for (uint32_t i = 0; i < contexts[CHILDREN_AHEAD]->children.count; i++)
        prefetch_context(contexts[CHILDREN_AHEAD]->children.items[i]);
    for (uint32_t i = 0; i < contexts[THEIR_LISTS_AHEAD]->children.count; i++)
        prefetch_lists(contexts[THEIR_LISTS_AHEAD]->children.items[i]);
}

static uint32_t size_of(const struct preinliner *p, const struct context *context)
{
    return p->options->use_code_sizes ? code_sizes_find(&p->code->sizes, context)
                                      : context->body.count;
}

static bool is_worse(const struct candidate *a, const struct candidate *b)
{
    if (!a->size != !b->size)
        return a->size;
    if (a->calls != b->calls)
        return a->calls < b->calls;
    if (a->size != b->size)
        return a->size > b->size;
    return name_guid(a->context->function) < name_guid(b->context->function);
}

// Two calls of one function can tie, and then the shape of the heap decides. These two functions
// move its items just as the C++ library under llvm-profgen does.
static void heap_rise(struct candidate *heap, size_t hole, struct candidate candidate)
{
    for (; hole && is_worse(&heap[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = candidate;
}

static struct candidate pop_best(struct preinliner *p)
{
    struct candidate *heap = p->heap.items, best = heap[0];
    size_t count = --p->heap.count, hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        if (child + 1 < count && !is_worse(&heap[child + 1], &heap[child]))
            child++;
        heap[hole] = heap[child];
        hole = child;
    }
    heap_rise(heap, hole, heap[count]);
    return best;
}

static struct error *push_callees(struct preinliner *p, const struct context *caller)
{
    TRY_ALLOC(order_children(p, caller));
    for (size_t i = 0; i < p->children.count; i++) {
        struct context *callee = p->children.items[i].context;
        if (!callee->has_samples)
            continue;
        struct candidate candidate = {callee, call_count(callee), size_of(p, callee)};
        TRY_ALLOC(VEC_PUSH(&p->heap, candidate));
        heap_rise(p->heap.items, p->heap.count - 1, candidate);
    }
    return NULL;
}

// The size allowed grows with the call count, from the cold threshold up to that of the hottest
// tenth. It wraps at 32 bits, as LLVM's does.
static uint32_t allowed_size(const struct preinliner *p, uint64_t calls, bool was_inlined)
{
    if (calls <= p->thresholds->cold)
        return (uint32_t)p->options->cold_size;
    double cold = (double)p->thresholds->cold, range = (double)p->thresholds->top - cold;
    double hotness = range != 0 ? MIN(((double)calls - cold) / range, 1.0) : 1.0;
    double size = p->options->hot_size * hotness * 100 + p->options->cold_size + 1;
    uint32_t allowed =
        size > (double)INT64_MIN && size < (double)INT64_MAX ? (uint32_t)(int64_t)size : 0;
    return was_inlined ? allowed * (uint32_t)p->options->was_inlined_factor : allowed;
}

static bool should_inline(const struct preinliner *p, const struct candidate *candidate)
{
    bool was_inlined = candidate->context->attributes & CONTEXT_WAS_INLINED;
    return p->options->replay ? was_inlined
                              : candidate->size < allowed_size(p, candidate->calls, was_inlined);
}

// Unrolled recursion would be copied at each of its levels (own_profiles.h), and a compiler would
// take minutes to inline the union of all those copies.
static bool is_recursive(const struct context *callee)
{
    for (const struct context *caller = callee->parent; caller->parent; caller = caller->parent)
        if (caller->function == callee->function)
            return true;
    return false;
}

// Whether the compiler could use the counts of `callee`, if they were nested in `base`.
static bool can_be_nested(const struct preinliner *p, const struct context *base,
                          const struct context *callee)
{
    const struct name *name = callee->function;
    if (is_recursive(callee) || lookup_length(name->text) < name->length ||
        is_ambiguous_name(base->function->text))
        return false;
    if (p->profile->probe_based)
        return callee->call_site.offset;
    return callee->attributes & CONTEXT_WAS_INLINED ||
           reach_of(&p->code->reaches, callee) != REACH_UNSURE;
}

// rustc inlines small functions before it reads the profile, and ThinLTO before it reads it again.
// Both find their counts only where they were, so what was inlined goes wherever its caller goes.
static bool stays_with_caller(const struct preinliner *p, const struct context *context)
{
    return p->precise && context->attributes & CONTEXT_WAS_INLINED && context->has_samples &&
           context->parent && context->parent->has_samples;
}

static struct error *inline_into(struct preinliner *p, const struct context *base)
{
    uint32_t size = size_of(p, base);
    uint32_t limit =
        MIN(size * (uint32_t)p->options->growth_limit, (uint32_t)p->options->max_limit);
    limit = MAX(limit, (uint32_t)p->options->min_limit);
    p->heap.count = 0;
    TRY(push_callees(p, base));
    while (p->heap.count && size < limit) {
        struct candidate best = pop_best(p);
        if (!should_inline(p, &best) || (p->precise && !can_be_nested(p, base, best.context)))
            continue;
        best.context->mark = FATE_INLINED;
        best.context->attributes |= CONTEXT_SHOULD_INLINE;
        size += best.size;
        TRY(push_callees(p, best.context));
    }
    return NULL;
}

static struct error *process_function(struct preinliner *p, const struct name *function)
{
    const size_t *ends = p->survey.function_ends.items;
    for (size_t i = function->id ? ends[function->id - 1] : 0; i < ends[function->id]; i++) {
        prefetch_ahead(p->survey.by_function.items + i, p->survey.by_function.count - i);
        struct context *context = holder_of_samples(&p->promoter, p->survey.by_function.items[i]);
        if (!stays_with_caller(p, context))
            TRY_ALLOC(promote(&p->promoter, context));
    }
    const struct context *base =
        context_find_child(&p->profile->root, (struct location){0}, function);
    return base && base->has_samples ? inline_into(p, base) : NULL;
}

static struct error *keep_only_inlined(struct preinliner *p)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &p->profile->root); walk_next_entering(&walk);) {
        if (walk.depth && walk.context->mark != FATE_INLINED &&
            !stays_with_caller(p, walk.context)) {
            context_detach(walk.context);
            walk_skip_children(&walk);
        } else {
            p->samples_after += walk.context->total;
        }
        walk.context->mark = 0;
    }
    return walk_finish(&walk);
}

static struct error *run(struct preinliner *p, const struct refine_options *options)
{
    const struct names *names = &p->profile->names;
    TRY_ALLOC(VEC_RESIZE(&p->order, names->by_id.count));
    TRY(survey_trie(&p->survey, p->profile, options->threads));
    TRY(summary_thresholds(&p->survey.summary, &options->thresholds, p->thresholds));
    TRY(call_graph_order(&p->survey.graph, names, p->thresholds->cold, p->options->sort_cycles,
                         p->order.items));
    for (size_t i = 0; i < p->order.count; i++)
        TRY(process_function(p, p->order.items[i]));
    p->profile->preinlined = true;
    return keep_only_inlined(p);
}

struct error *profile_preinline(struct profile *profile, const struct refine_options *options,
                                struct thresholds *thresholds, const struct code_facts *code,
                                uint64_t *dropped_samples)
{
    struct preinliner p = {
        .profile = profile,
        .options = &options->preinliner,
        .thresholds = thresholds,
        .code = code,
        .precise = options->precise,
        .promoter = {.profile = profile, .precise = options->precise},
    };
    struct error *error = run(&p, options);
    *dropped_samples = profile->saturated ? 0 : p.survey.samples - p.samples_after;
    survey_deinit(&p.survey);
    VEC_FREE(&p.order);
    VEC_FREE(&p.children);
    VEC_FREE(&p.heap);
    promoter_deinit(&p.promoter);
    return error;
}
