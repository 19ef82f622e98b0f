// The columns of one function's tables: its counts over all contexts, and in each of the hottest.
#include "profile/totals.h"
#include "report/page_data.h"

static bool add_count(struct page_data *data, struct shown_count_key key, uint64_t count)
{
    struct count_map_entry *entry = count_map_put(&data->counts, key);
    if (entry)
        accumulate(&entry->value, count);
    return entry;
}

static struct error *add_node(struct page_data *data, const struct node *node, enum edition edition)
{
    if (!node_has_samples(node, edition))
        return NULL;
    const struct context *context = node->context[edition];
    for (uint32_t i = 0; i < context->body.count; i++) {
        const struct body_entry *entry = &context->body.items[i];
        TRY_ALLOC(
            add_count(data, (struct shown_count_key){entry->at, 0, COUNT_BODY}, entry->count));
    }
    for (uint32_t i = 0; i < context->targets.count; i++) {
        const struct call_target *target = &context->targets.items[i];
        struct shown_count_key key = {target->at, name_guid(target->callee), COUNT_CALL};
        TRY_ALLOC(add_count(data, key, target->count));
    }
    // Among flat contexts, the calls of a child are call targets already.
    if (data->model->profiles[edition]->flat_contexts)
        return NULL;
    for (uint32_t i = 0; i < context->children.count; i++) {
        const struct context *inlinee = context->children.items[i];
        struct shown_count_key key = {inlinee->call_site, name_guid(inlinee->function),
                                      COUNT_INLINED_CALL};
        TRY_ALLOC(add_count(data, key, inlinee->head));
    }
    return NULL;
}

static int compare_counts(const void *left, const void *right)
{
    const struct shown_count_key *a = left, *b = right;
    if (!location_equal(a->at, b->at))
        return COMPARE(location_rank(a->at), location_rank(b->at));
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->callee, b->callee);
}

// Writes what was added since the last time.
static void flush_counts(struct page_data *data, const char *key)
{
    const struct function_sums_map *functions = &data->model->functions;
    struct json *json = &data->json;
    VEC_SORT(&data->counts, compare_counts);
    json_open(json, key, '[');
    for (size_t i = 0; i < data->counts.count; i++) {
        const struct count_map_entry *entry = &data->counts.items[i];
        json_open(json, NULL, '[');
        json_number(json, NULL, entry->key.at.offset);
        json_number(json, NULL, entry->key.at.discriminator);
        json_number(json, NULL, entry->value);
        if (entry->key.kind != COUNT_BODY) {
            const struct function_sums_map_entry *callee =
                function_sums_map_find(functions, entry->key.callee);
            put_name(data, NULL, (uint32_t)(callee - functions->items));
            json_number(json, NULL, entry->key.kind == COUNT_INLINED_CALL);
        }
        json_close(json, ']');
    }
    json_close(json, ']');
    data->counts_written += data->counts.count;
    count_map_deinit(&data->counts);
}

static struct error *put_sum(struct page_data *data, const struct function_sums *function,
                             const char *key, enum edition edition)
{
    const struct node_map_entry *nodes = data->model->nodes.items;
    for (uint32_t i = function->first_node; i != NO_NODE; i = nodes[i].value.next_of_function)
        TRY(add_node(data, &nodes[i].value, edition));
    flush_counts(data, key);
    return NULL;
}

// The page knows the callers of a context that is in the graph, so the list ends at the first such.
static void put_callers(struct page_data *data, uint32_t index)
{
    const struct node_map_entry *nodes = data->model->nodes.items;
    const struct position_map_entry *drawn = position_map_find(&data->graph, index);
    struct json *json = &data->json;
    json_open(json, "callers", '[');
    for (int i = 0; !drawn && i < MAX_CALLERS && nodes[index].key.parent != NO_NODE; i++) {
        struct node_key callee = nodes[index].key;
        index = callee.parent;
        json_open(json, NULL, '[');
        put_name(data, NULL, nodes[index].key.function);
        json_number(json, NULL, callee.call_site.offset);
        json_number(json, NULL, callee.call_site.discriminator);
        json_close(json, ']');
        data->counts_written++;
        drawn = position_map_find(&data->graph, index);
    }
    json_close(json, ']');
    if (drawn)
        json_number(json, "node", (uint64_t)(drawn - data->graph.items) + 1);
}

static struct error *put_column(struct page_data *data, uint32_t index)
{
    const struct node *node = &data->model->nodes.items[index].value;
    struct json *json = &data->json;
    json_open(json, NULL, '{');
    put_role(data, "role", node);
    json_number(json, "self", node->self[CURRENT]);
    json_number(json, "calls", node_starts(data->model, node, CURRENT));
    json_number(json, "depth", node->depth);
    put_callers(data, index);
    TRY(add_node(data, node, CURRENT));
    flush_counts(data, "counts");
    json_close(json, '}');
    return NULL;
}

struct error *put_counts(struct page_data *data, const struct function_sums *function)
{
    TRY(put_sum(data, function, "counts", CURRENT));
    if (function->contexts[EARLIER])
        TRY(put_sum(data, function, "baseCounts", EARLIER));

    const struct node_map_entry *nodes = data->model->nodes.items;
    data->columns.count = 0;
    for (uint32_t i = function->first_node; i != NO_NODE; i = nodes[i].value.next_of_function) {
        const struct node *node = &nodes[i].value;
        if (node_has_samples(node, CURRENT))
            TRY_ALLOC(VEC_PUSH(&data->columns, (struct ranked){(double)node->self[CURRENT], i}));
    }
    ranking_keep_best(&data->columns, MAX_COLUMNS);
    json_open(&data->json, "columns", '[');
    for (size_t i = 0; i < data->columns.count; i++)
        TRY(put_column(data, data->columns.items[i].index));
    json_close(&data->json, ']');
    return NULL;
}
