#include "generate/losses.h"

#include "generate/call_reach.h"
#include "generate/parts.h"
#include "profile/lookup_names.h"
#include "profile/walk.h"

static bool is_misnamed(const struct context *context)
{
    return lookup_length(context->function->text) < context->function->length;
}

// Of a call that the pre-inliner nested. What was inlined in the binary will be so again.
static enum loss_cause nesting_loss(const struct function **functions, const struct context *top,
                                    const struct context *inlinee)
{
    if (inlinee->attributes & CONTEXT_WAS_INLINED)
        return LOSS_CAUSE_COUNT;
    if (is_misnamed(inlinee))
        return LOSS_NAME;
    if (inlinee->function == top->function)
        return LOSS_RECURSION;
    const struct function *host = functions[top->function->id];
    const struct function *callee = functions[inlinee->function->id];
    if (!host || !callee)
        return LOSS_CAUSE_COUNT;
    enum unit_place place = binary_place_in_unit(callee, host->ranges[0]);
    bool may_be_elsewhere =
        place == IN_OTHER_UNIT || (place == IN_UNKNOWN_UNIT && !is_unique_name(callee->name->text));
    return may_be_elsewhere ? LOSS_OTHER_FILE : LOSS_CAUSE_COUNT;
}

struct error *find_losses(const struct binary *binary, const struct profile *profile, bool as_md5,
                          struct losses *losses)
{
    const struct function **functions = functions_by_name(binary, &profile->names);
    TRY_ALLOC(functions);
    const struct context *top = &profile->root;
    struct walk walk = {0};
    for (walk_start_below(&walk, top); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        enum loss_cause cause = LOSS_CAUSE_COUNT;
        if (!walk.depth || profile->flat_contexts) {
            top = context;
            losses->samples = saturating_add(losses->samples, context->total);
            if (!walk.depth && is_misnamed(top))
                cause = LOSS_NAME;
        } else if (!profile->preinlined || context->attributes & CONTEXT_ALSO_IN_BASE) {
            walk_skip_children(&walk);
        } else {
            cause = nesting_loss(functions, top, context);
        }
        if (as_md5 && is_unique_name(context->function->text))
            cause = LOSS_HASH;
        if (cause == LOSS_CAUSE_COUNT)
            continue;
        losses->lost[cause] = saturating_add(losses->lost[cause], context->total);
        if (!profile->flat_contexts)
            walk_skip_children(&walk);
    }
    free(functions);
    if (losses->lost[LOSS_NAME] && !names_have_suffixes(binary))
        losses->lost[LOSS_NAME] = 0;
    return walk_finish(&walk);
}
