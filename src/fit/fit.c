#include "fit/fit.h"

#include "fit/match.h"
#include "fit/stems.h"
#include "profile/lookup_names.h"
#include "profile/walk.h"

enum { MOST_LINES_TO_VANISH = 4, FEWEST_CALLS_TO_SEE_A_RETURN = 10, LOOP_FACTOR = 10 };

// What is known of one name of the profile.
struct judged_name {
    struct shape shape;
    struct offset_range edited;
    bool returns;
    uint64_t lost[MISFIT_CAUSE_COUNT];
};

// Why a context's counts are lost, and whose fault that is.
struct blame {
    enum misfit_cause cause;
    const struct name *function;
};

// A context on the walk's path.
struct open_context {
    struct blame passed_on; // To its inlinees.
    bool was_optimized_away;
};

struct fit_judge {
    struct outline *outline;
    const struct profile *profile;
    struct match *matches;
    VEC(struct judged_name) names;
    VEC(bool) is_profiled; // By the id of an outlined function.
    VEC(struct open_context) path;
    struct profile_fit *fit;
};

static struct outlined *function_of(const struct fit_judge *judge, const struct name *name)
{
    return judge->matches[name->id].function;
}

// Edits, by lines

static bool add_line(const struct fit_judge *judge, struct shape *shape, struct location at,
                     const struct name *callee)
{
    uint32_t branch = at.discriminator & (judge->profile->flow_sensitive ? UINT8_MAX : UINT32_MAX);
    const struct outlined *called = callee ? function_of(judge, callee) : NULL;
    return shape_add(shape, at.offset, branch ? MARK_BRANCH : MARK_CODE, branch) &&
           (!called || shape_add(shape, at.offset, MARK_CALL, called->id));
}

// It was called often, or its last line is much colder than a loop before it.
static bool shows_return(const struct context *context)
{
    uint64_t most = 0;
    uint64_t last = 0;
    for (uint32_t i = 0; i < context->body.count; i++) {
        if (context->body.items[i].at.offset < FIRST_FOREIGN_OFFSET) {
            last = context->body.items[i].count;
            most = MAX(most, last);
        }
    }
    return context->head >= FEWEST_CALLS_TO_SEE_A_RETURN || last < most / LOOP_FACTOR;
}

static bool add_to_shape(struct fit_judge *judge, const struct context *context)
{
    struct judged_name *name = &judge->names.items[context->function->id];
    struct shape *shape = &name->shape;
    name->returns |= shows_return(context);
    bool added = true;
    for (uint32_t i = 0; i < context->body.count; i++)
        added &= add_line(judge, shape, context->body.items[i].at, NULL);
    for (uint32_t i = 0; i < context->targets.count; i++)
        added &=
            add_line(judge, shape, context->targets.items[i].at, context->targets.items[i].callee);
    for (uint32_t i = 0; i < context->children.count; i++)
        added &= add_line(judge, shape, context->children.items[i]->call_site,
                          context->children.items[i]->function);
    return added;
}

static struct error *find_edits(struct fit_judge *judge)
{
    struct walk walk = {.order = WALK_ANY_ORDER};
    for (walk_start_below(&walk, &judge->profile->root); walk_next_entering(&walk);)
        walk.failed = !add_to_shape(judge, walk.context);
    TRY(walk_finish(&walk));
    for (size_t id = 0; id < judge->names.count; id++) {
        struct judged_name *name = &judge->names.items[id];
        struct outlined *function = judge->matches[id].function;
        if (function)
            judge->is_profiled.items[function->id] = true;
        if (!function || !name->shape.count)
            continue;
        shape_settle(&name->shape);
        TRY(outline_shape(judge->outline, function));
        struct shape_trust trust = {function->has_symbol, name->returns};
        TRY(shape_find_edit(&name->shape, &function->shape, trust, &name->edited));
    }
    return NULL;
}

// Verdicts

static bool is_inlinee(const struct fit_judge *judge, const struct context *context)
{
    return !judge->profile->flat_contexts && context->parent->function;
}

// Whether the line may call the function of `match`, or one that the profile does not know.
static bool calls_stand_in(const struct fit_judge *judge, struct shape line, struct match match)
{
    for (size_t i = 0; i < line.count; i++) {
        struct line_mark mark = line.items[i];
        if (mark.kind == MARK_INDIRECT_CALL ||
            (mark.kind == MARK_CALL && (!judge->is_profiled.items[mark.value] ||
                                        (match.function && match.function->id == mark.value))))
            return true;
    }
    return false;
}

// By lines, nothing may be left of a small inlinee whose source is as it was. Had the source
// changed, its line would call something else. That says nothing of an inlinee of one line: where
// there are several of those, each build keeps others.
static bool was_optimized_away(const struct fit_judge *judge, const struct context *context)
{
    struct match match = judge->matches[context->function->id];
    if (match.kind == MATCH_SAME || judge->profile->probe_based || !context->parent->function ||
        context->body.count > MOST_LINES_TO_VANISH)
        return false;
    const struct open_context *outer = &VEC_LAST(&judge->path);
    struct match caller = judge->matches[context->parent->function->id];
    if (outer->was_optimized_away || !caller.function)
        return outer->was_optimized_away;
    if (match.kind == MATCH_NONE && context->body.count <= 1)
        return true;
    return caller.kind == MATCH_SAME &&
           !calls_stand_in(judge, shape_line(&caller.function->shape, context->call_site.offset),
                           match);
}

static bool is_looked_up(const struct fit_judge *judge, const struct context *context)
{
    const struct name *name = context->function;
    const struct outlined *function = function_of(judge, name);
    if (judge->outline->compiler.family == COMPILER_GCC) // It cuts suffixes off both names.
        return true;
    if (function->has_other_symbol && !function->has_symbol)
        return false;
    if (is_inlinee(judge, context))
        return true;
    // One that is always inlined has this profile as a copy of nested ones, which do apply.
    if (is_dotted_rust_name(function->name->text))
        return !function->has_symbol;
    return name->guid_only || key_length(name->text) == name->length;
}

static bool is_in_reach(const struct fit_judge *judge, const struct context *inlinee)
{
    const struct outlined *caller = function_of(judge, inlinee->parent->function);
    if (!caller ||
        outline_can_inline(judge->outline, caller, function_of(judge, inlinee->function)))
        return true;
    // GCC's format has no mark for an inlinee that is copied to the top level.
    const struct context *copy =
        context_find_child(&judge->profile->root, (struct location){0}, inlinee->function);
    return judge->profile->gcov_version && copy && copy->total >= inlinee->total;
}

static enum misfit_cause cause_of(const struct fit_judge *judge, const struct context *context)
{
    struct match match = judge->matches[context->function->id];
    if (match.kind == MATCH_UNNAMED || was_optimized_away(judge, context))
        return FITS;
    if (match.kind != MATCH_SAME)
        return match.kind == MATCH_NONE ? MISFIT_GONE : MISFIT_RENAMED;
    if (!is_looked_up(judge, context))
        return MISFIT_UNUSABLE_NAME;
    if (judge->profile->probe_based && !match.function->checksums.count)
        return MISFIT_GONE; // From the files that have probes.
    if (context->checksum && !outlined_has_checksum(match.function, context->checksum))
        return MISFIT_CHANGED;
    return is_inlinee(judge, context) && !is_in_reach(judge, context) ? MISFIT_OUT_OF_REACH : FITS;
}

static struct blame blame_of_line(const struct fit_judge *judge, const struct name *function,
                                  struct location at, struct blame otherwise)
{
    bool is_edited = offset_range_holds(judge->names.items[function->id].edited, at.offset);
    bool is_own_fault = otherwise.cause && otherwise.function == function;
    return is_edited && !is_own_fault ? (struct blame){MISFIT_CHANGED, function} : otherwise;
}

static struct error *judge_context(struct fit_judge *judge, const struct context *context,
                                   size_t depth)
{
    judge->path.count = depth;
    struct blame inherited = {0};
    if (is_inlinee(judge, context))
        inherited = blame_of_line(judge, context->parent->function, context->call_site,
                                  VEC_LAST(&judge->path).passed_on);
    struct blame own = {cause_of(judge, context), context->function};
    struct blame blame = own.cause ? own : inherited;
    // Clang finds the calls in a function whose checksum has changed again, by their callees.
    struct open_context opened = {own.cause == MISFIT_CHANGED ? inherited : blame,
                                  !own.cause &&
                                      judge->matches[context->function->id].kind != MATCH_SAME};
    TRY_ALLOC(VEC_PUSH(&judge->path, opened));

    for (uint32_t i = 0; i < context->body.count; i++) {
        struct body_entry entry = context->body.items[i];
        struct blame line = blame_of_line(judge, context->function, entry.at, blame);
        uint64_t *share = line.cause ? &judge->names.items[line.function->id].lost[line.cause]
                                     : &judge->fit->fitting;
        accumulate(share, entry.count);
        accumulate(&judge->fit->samples, entry.count);
    }
    return NULL;
}

static struct error *judge_contexts(struct fit_judge *judge)
{
    struct error *error = NULL;
    struct walk walk = {.order = WALK_ANY_ORDER};
    for (walk_start_below(&walk, &judge->profile->root); !error && walk_next_entering(&walk);) {
        if (is_inlinee(judge, walk.context) && walk.context->attributes & CONTEXT_ALSO_IN_BASE)
            walk_skip_children(&walk);
        else
            error = judge_context(judge, walk.context, walk.depth);
    }
    return walk_finish_with(&walk, error);
}

static int compare_misfits(const void *left, const void *right)
{
    const struct misfit *a = left;
    const struct misfit *b = right;
    if (a->samples != b->samples)
        return COMPARE(b->samples, a->samples);
    return a->function != b->function ? name_compare(a->function, b->function)
                                      : COMPARE(a->cause, b->cause);
}

static struct error *list_misfits(struct fit_judge *judge)
{
    for (size_t id = 0; id < judge->names.count; id++) {
        struct match match = judge->matches[id];
        for (enum misfit_cause cause = MISFIT_CHANGED; cause < MISFIT_CAUSE_COUNT; cause++) {
            struct misfit misfit = {judge->profile->names.by_id.items[id],
                                    match.kind == MATCH_RENAMED ? match.function->name : NULL,
                                    cause, judge->names.items[id].lost[cause]};
            if (misfit.samples)
                TRY_ALLOC(VEC_PUSH(&judge->fit->misfits, misfit));
        }
    }
    VEC_SORT(&judge->fit->misfits, compare_misfits);
    return NULL;
}

static struct error *measure(struct fit_judge *judge)
{
    TRY(match_names(judge->outline, judge->profile, &judge->matches));
    TRY_ALLOC(VEC_RESIZE(&judge->names, judge->profile->names.by_id.count) &&
              VEC_RESIZE(&judge->is_profiled, judge->outline->functions.count));
    if (!judge->profile->probe_based)
        TRY(find_edits(judge));
    TRY(judge_contexts(judge));
    return list_misfits(judge);
}

struct error *measure_fit(struct outline *outline, const struct profile *profile,
                          struct profile_fit *out)
{
    *out = (struct profile_fit){0};
    struct fit_judge judge = {.outline = outline, .profile = profile, .fit = out};
    struct error *error = measure(&judge);
    free(judge.matches);
    for (size_t id = 0; id < judge.names.count; id++)
        VEC_FREE(&judge.names.items[id].shape);
    VEC_FREE(&judge.names);
    VEC_FREE(&judge.is_profiled);
    VEC_FREE(&judge.path);
    return error;
}
