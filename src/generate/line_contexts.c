// Profiles by lines, one for each calling context.
#include "generate/lines.h"
#include "profile/totals.h"
#include "profile/walk.h"

static struct error *count_ranges(struct generator *generator, struct context *node,
                                  struct count_list ranges)
{
    struct coverage *coverage = &generator->coverage;
    TRY(coverage_add_ranges(coverage, ranges));
    TRY(coverage_sum(coverage));
    for (size_t i = 0; i < coverage->stretches.count; i++) {
        for (struct stretch rest = coverage->stretches.items[i]; rest.count;) {
            struct source_run run;
            TRY(stretch_next_run(generator->binary, &rest, &run));
            if (!run.span)
                break;
            TRY(lines_raise_body(generator, node, run.span, rest.count));
            profile_add(generator->profile, &node->total,
                        generator_multiply(generator, rest.count, run.instructions));
        }
    }
    return NULL;
}

// llvm-profgen puts a call's head count under the raw discriminator, where the callee's body is
// not. The real context then has no head count, gets an estimated call, and the call counts twice.
static struct location head_count_site(const struct generator *generator, struct location raw)
{
    return generator->options->precise ? lines_location(generator, raw) : raw;
}

static struct error *count_branch(struct generator *generator, struct context *caller,
                                  const struct count_entry *branch)
{
    const struct name *callee;
    TRY(lines_callee(generator, branch->key.to, &callee));
    if (!callee)
        return NULL;
    struct profile *profile = generator->profile;
    const struct source_span *source = NULL;
    if (caller != &profile->root)
        TRY(binary_source_at(generator->binary, branch->key.from, &source));
    struct location site = {0};
    if (source) {
        TRY(generator_add_target(generator, caller, lines_location(generator, source->at), callee,
                                 branch->value));
        site = head_count_site(generator, source->at);
    }
    struct context *node = profile_child(profile, caller, site, callee);
    TRY_ALLOC(node);
    node->has_samples = true;
    profile_add(profile, &node->head, branch->value);
    return NULL;
}

// Adds up, by whether the code was inlined, how often it ran.
static struct error *weigh_inlining(struct generator *generator, struct count_list list,
                                    uint64_t weights[2])
{
    for (size_t i = 0; i < list.count; i++) {
        const struct source_span *span;
        TRY(binary_source_at(generator->binary, list.items[i].key.from, &span));
        if (span) {
            uint64_t *weight = &weights[span->scope->depth > 0];
            accumulate(weight, MAX(list.items[i].value, 1));
        }
    }
    return NULL;
}

// An inlined function may have no instruction but those of its own inlinees, and so no counts.
static struct error *mark_inliners(struct generator *generator, struct context *node,
                                   const struct context_counts *group)
{
    const struct source_span *span = NULL;
    if (group->ranges.count)
        TRY(binary_source_at(generator->binary, group->ranges.items->key.from, &span));
    for (const struct scope *scope = span ? span->scope : NULL; scope && scope->caller;
         scope = scope->caller, node = node->parent) {
        if (!node->parent || name_compare(node->function, scope->function))
            break;
        node->attributes |= CONTEXT_WAS_INLINED;
    }
    return NULL;
}

// Once recursion is removed, a context may stand for both inlined and called copies of its
// function. Those that ran more decide.
static struct error *mark_if_inlined(struct generator *generator, struct context *node,
                                     const struct context_counts *group)
{
    uint64_t weights[2] = {0};
    TRY(weigh_inlining(generator, group->ranges, weights));
    TRY(weigh_inlining(generator, group->branches, weights));
    if (weights[true] <= weights[false])
        return NULL;
    node->attributes |= CONTEXT_WAS_INLINED;
    return generator->options->precise ? mark_inliners(generator, node, group) : NULL;
}

static struct error *count_context(struct generator *generator, const struct context_counts *group)
{
    struct context *node = &generator->profile->root;
    if (group->context != EMPTY_CONTEXT) {
        frame_list *frames = &generator->frames;
        TRY(counts_frames(generator->counts, group->context, frames));
        const struct name *function = frames->items[--frames->count].function;
        TRY(generator_node(generator, frames, function, &node));
        TRY(count_ranges(generator, node, group->ranges));
        if (!generator->options->ignore_inlining)
            TRY(mark_if_inlined(generator, node, group));
    }
    for (size_t i = 0; i < group->branches.count; i++)
        TRY(count_branch(generator, node, &group->branches.items[i]));
    return NULL;
}

// No branch enters an inlined function, so its calls are estimated from its body. That body may
// itself hold estimated calls, so children come first.
struct error *estimate_inlined_calls(struct generator *generator)
{
    struct profile *profile = generator->profile;
    struct walk walk = {0};
    struct error *error = NULL;
    for (walk_start_below(&walk, &profile->root); !error && walk_next_leaving(&walk);) {
        struct context *node = walk.context;
        if (!node->has_samples || node->head || node->parent == &profile->root)
            continue;
        uint64_t calls = flat_entry_estimate(node);
        error = generator_add_call(generator, node, calls || node->body.count ? calls : 1);
    }
    walk.failed |= error != NULL; // Only memory can have run out.
    error_free(error);
    return walk_finish(&walk);
}

struct error *generate_by_lines_in_context(struct generator *generator, struct group_list groups)
{
    for (size_t i = 0; i < groups.count; i++)
        TRY(count_context(generator, &groups.items[i]));
    return NULL;
}
