#include "report/model.h"

#include "profile/layout.h"
#include "profile/totals.h"
#include "profile/walk.h"

struct model_builder {
    struct model *model;
    enum edition edition;
    const struct name *const *spellings;
    uint32_t current; // The node that the walk is in.
    VEC(const struct name *) callees;
};

// Finds or adds a function. A name in full replaces a bare GUID.
static struct function_sums_map_entry *meet_function(struct model_builder *b,
                                                     const struct name *name)
{
    struct function_sums_map_entry *entry =
        function_sums_map_put(&b->model->functions, name_guid(name));
    if (!entry)
        return NULL;
    struct function_sums *function = &entry->value;
    if (!function->name)
        function->first_node = NO_NODE;
    if (!function->name || function->name->guid_only) {
        function->name = name;
        function->spelling = b->spellings[name->id]->text;
    }
    return entry;
}

static int compare_names(const void *left, const void *right)
{
    return name_compare(*(const struct name *const *)left, *(const struct name *const *)right);
}

// By name: their order in the profile depends on its threads, and a function's index breaks ties.
static bool meet_callees(struct model_builder *b, const struct context *context)
{
    bool met = VEC_RESIZE(&b->callees, context->targets.count);
    for (uint32_t i = 0; met && i < context->targets.count; i++)
        b->callees.items[i] = context->targets.items[i].callee;
    if (met)
        VEC_SORT(&b->callees, compare_names);
    for (size_t i = 0; met && i < b->callees.count; i++)
        met = meet_function(b, b->callees.items[i]);
    return met;
}

uint64_t node_starts(const struct model *model, const struct node *node, enum edition edition)
{
    const struct profile *profile = model->profiles[edition];
    const struct context *context = node->context[edition];
    // Here every start was a real call, so a head count of 0 means that none was seen.
    if (!node->depth && !profile->preinlined)
        return context->head;
    return flat_entry_estimate(context);
}

static void add_to_function(struct model_builder *b, struct node *node,
                            struct function_sums *function)
{
    enum edition edition = b->edition;
    const struct context *context = node->context[edition];
    uint64_t self = profile_own_samples(b->model->profiles[edition], context);
    node->self[edition] = node->total[edition] = self;
    accumulate(&b->model->samples[edition], self);
    accumulate(&function->self[edition], self);
    accumulate(&function->calls[edition], node_starts(b->model, node, edition));
    if (edition == CURRENT && node_is_chosen(node, edition))
        accumulate(&function->chosen, self);
    for (uint32_t i = 0; i < context->children.count; i++)
        if (context->children.items[i]->attributes & CONTEXT_SHOULD_INLINE)
            accumulate(&function->inlined_calls[edition],
                       flat_entry_estimate(context->children.items[i]));
    if (!function->checksum[edition])
        function->checksum[edition] = context->checksum;
    function->contexts[edition]++;
}

static bool enter(struct model_builder *b, const struct context *context, size_t depth)
{
    struct model *model = b->model;
    struct function_sums_map_entry *function =
        meet_callees(b, context) ? meet_function(b, context->function) : NULL;
    if (!function)
        return false;
    size_t known = model->nodes.count;
    struct node_key key = {b->current, (uint32_t)(function - model->functions.items),
                           context->call_site};
    struct node_map_entry *entry = node_map_put(&model->nodes, key);
    if (!entry)
        return false;

    b->current = (uint32_t)(entry - model->nodes.items);
    struct node *node = &entry->value;
    if (b->current == known) {
        node->depth = (uint32_t)depth;
        node->next_of_function = function->value.first_node;
        function->value.first_node = b->current;
    }
    node->context[b->edition] = context;
    function->value.open++;
    if (context->has_samples)
        add_to_function(b, node, &function->value);
    return true;
}

static void leave(struct model_builder *b)
{
    const struct node_map_entry *entry = &b->model->nodes.items[b->current];
    struct function_sums *function = &b->model->functions.items[entry->key.function].value;
    uint64_t total = entry->value.total[b->edition];
    if (!--function->open)
        accumulate(&function->total[b->edition], total);
    b->current = entry->key.parent;
    if (b->current != NO_NODE)
        accumulate(&b->model->nodes.items[b->current].value.total[b->edition], total);
}

struct error *model_add(struct model *model, enum edition edition, struct profile *profile,
                        const struct name *const *spellings)
{
    if (!profile->flat_contexts) {
        TRY(profile_remove_base_copies(profile));
        TRY(profile_estimate_inlinee_heads(profile));
    }
    model->profiles[edition] = profile;
    struct model_builder builder = {model, edition, spellings, .current = NO_NODE};
    struct walk walk = {.order = WALK_BY_NAME};
    for (walk_start_below(&walk, &profile->root); walk_next(&walk);) {
        if (walk.leaving)
            leave(&builder);
        else
            walk.failed = !enter(&builder, walk.context, walk.depth);
    }
    VEC_FREE(&builder.callees);
    return walk_finish(&walk);
}

void model_deinit(struct model *model)
{
    node_map_deinit(&model->nodes);
    function_sums_map_deinit(&model->functions);
}
