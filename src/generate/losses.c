#include "generate/losses.h"

#include "generate/call_reach.h"
#include "generate/parts.h"
#include "profile/lookup_names.h"
#include "profile/walk.h"

#define NO_LOSS LOSS_CAUSE_COUNT

// Besides an indirect call's hottest target, Clang inlines those that have a quarter of its calls.
enum { PROMOTED_PART = 4 };

struct call_place {
    const struct context *caller;
    struct location site;
};

struct nested_calls {
    uint64_t sum, most;
};

DEFINE_MAP(nested_call_map, struct call_place, struct nested_calls)

struct loss_search {
    const struct profile *profile;
    const struct function **functions;
    const struct context *top;
    struct nested_call_map nested_calls;
};

static bool is_misnamed(const struct context *context)
{
    return lookup_length(context->function->text) < context->function->length;
}

// What was inlined in the binary will be so again.
static bool is_nested_call(const struct context *inlinee)
{
    return !(inlinee->attributes & CONTEXT_WAS_INLINED);
}

static bool add_nested_calls(struct loss_search *s, const struct context *caller)
{
    for (uint32_t i = 0; i < caller->children.count; i++) {
        const struct context *callee = caller->children.items[i];
        if (!is_nested_call(callee))
            continue;
        struct nested_call_map_entry *entry =
            nested_call_map_put(&s->nested_calls, (struct call_place){caller, callee->call_site});
        if (!entry)
            return false;
        accumulate(&entry->value.sum, callee->head);
        entry->value.most = MAX(entry->value.most, callee->head);
    }
    return true;
}

static bool is_minor_target(const struct loss_search *s, const struct context *callee)
{
    struct nested_calls calls =
        nested_call_map_find(&s->nested_calls,
                             (struct call_place){callee->parent, callee->call_site})
            ->value;
    return callee->head < calls.most && callee->head < calls.sum / PROMOTED_PART;
}

static bool may_be_in_other_file(const struct loss_search *s, const struct context *inlinee)
{
    const struct function *host = s->functions[s->top->function->id];
    const struct function *callee = s->functions[inlinee->function->id];
    if (!host || !callee)
        return false;
    enum unit_place place = binary_place_in_unit(callee, host->ranges[0]);
    return place == IN_OTHER_UNIT ||
           (place == IN_UNKNOWN_UNIT && !is_unique_name(callee->name->text));
}

static enum loss_cause nesting_loss(const struct loss_search *s, const struct context *inlinee)
{
    if (is_misnamed(inlinee))
        return LOSS_NAME;
    if (inlinee->function == s->top->function)
        return LOSS_RECURSION;
    if (is_minor_target(s, inlinee))
        return LOSS_INDIRECT;
    return may_be_in_other_file(s, inlinee) ? LOSS_OTHER_FILE : NO_LOSS;
}

static enum loss_cause loss_of(const struct loss_search *s, const struct walk *walk, bool as_md5)
{
    const struct context *context = walk->context;
    if (as_md5 && is_unique_name(context->function->text))
        return LOSS_HASH;
    if (!walk->depth)
        return is_misnamed(context) ? LOSS_NAME : NO_LOSS;
    return !s->profile->flat_contexts && is_nested_call(context) ? nesting_loss(s, context)
                                                                 : NO_LOSS;
}

static struct error *search(struct loss_search *s, bool as_md5, struct losses *losses)
{
    bool is_flat = s->profile->flat_contexts;
    struct walk walk = {0};
    for (walk_start_below(&walk, &s->profile->root); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        if (!walk.depth || is_flat) {
            s->top = context;
            accumulate(&losses->samples, context->total);
        } else if (context->attributes & CONTEXT_ALSO_IN_BASE) {
            walk_skip_children(&walk);
            continue;
        }
        enum loss_cause cause = loss_of(s, &walk, as_md5);
        if (cause != NO_LOSS)
            accumulate(&losses->lost[cause], context->total);
        if (is_flat)
            continue;
        if (cause != NO_LOSS || !s->profile->preinlined)
            walk_skip_children(&walk);
        else
            walk.failed = !add_nested_calls(s, context);
    }
    return walk_finish(&walk);
}

struct error *find_losses(const struct binary *binary, const struct profile *profile, bool as_md5,
                          struct losses *losses)
{
    struct loss_search s = {.profile = profile, .top = &profile->root};
    TRY_ALLOC(s.functions = functions_by_name(binary, &profile->names));
    struct error *error = search(&s, as_md5, losses);
    free(s.functions);
    nested_call_map_deinit(&s.nested_calls);
    if (losses->lost[LOSS_NAME] && !names_have_suffixes(binary))
        losses->lost[LOSS_NAME] = 0;
    return error;
}
