#include "report/page_data.h"

#include <math.h>

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->index, b->index);
}

void ranking_keep_best(struct ranking *ranking, size_t limit)
{
    VEC_SORT(ranking, compare_ranked);
    ranking->count = MIN(ranking->count, limit);
}

void put_name(struct page_data *data, const char *key, uint32_t function)
{
    const struct position_map_entry *entry = position_map_put(&data->names, function);
    data->json.out->failed |= !entry;
    json_number(&data->json, key, entry ? (uint64_t)(entry - data->names.items) : 0);
}

// The values are the indices of ROLES in page/profile.js.
void put_role(struct page_data *data, const char *key, const struct node *node)
{
    enum { TOP_LEVEL, CALLED, WAS_INLINED, NEWLY_CHOSEN, CHOSEN_AGAIN, INLINEE, ONLY_CALLER };
    unsigned role = TOP_LEVEL;
    bool was_inlined = node->context[CURRENT]->attributes & CONTEXT_WAS_INLINED;
    if (node_is_chosen(node, CURRENT))
        role = was_inlined ? CHOSEN_AGAIN : NEWLY_CHOSEN;
    else if (node->depth && !node_has_samples(node, CURRENT)) // It has no attributes either.
        role = ONLY_CALLER;
    else if (node->depth && was_inlined)
        role = WAS_INLINED;
    else if (node->depth)
        role = data->model->profiles[CURRENT]->flat_contexts ? CALLED : INLINEE;
    json_number(&data->json, key, role);
}

// Among flat contexts, a function may be there only as a caller.
static bool is_in(const struct function_sums *function, enum edition edition)
{
    return function->contexts[edition] || function->total[edition];
}

static void put_account_line(struct json *json, struct account_line line)
{
    json_open(json, NULL, '{');
    json_number(json, "number", line.count);
    if (line.unit) {
        json_string(json, "unit", line.unit);
        json_number(json, "total", line.total);
    } else {
        json_string(json, "cause", line.cause);
        json_string(json, "remedy", line.remedy);
        json_bool(json, "doubt", line.is_doubt);
    }
    json_close(json, '}');
}

static void put_recording(struct json *json, const struct page_recording *recording)
{
    json_open(json, "recording", '{');
    json_number(json, "inputs", recording->inputs);
    json_bool(json, "precise", recording->precise);
    json_bool(json, "estimated", recording->estimated);
    json_bool(json, "bursts", recording->may_have_bursts);
    json_number(json, "wantedSamples", recording->wanted_samples);
    json_open(json, "account", '[');
    for (size_t i = 0; i < recording->account.count; i++)
        put_account_line(json, recording->account.items[i]);
    json_close(json, ']');
    json_open(json, "files", '[');
    for (size_t i = 0; i < MIN(recording->files.count, MAX_FILES); i++) {
        json_open(json, NULL, '[');
        json_string(json, NULL, recording->files.items[i].path);
        json_number(json, NULL, recording->files.items[i].samples);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_edition(struct page_data *data, const char *key, enum edition edition)
{
    const struct model *model = data->model;
    const struct profile *profile = model->profiles[edition];
    uint64_t functions = 0, contexts = 0, chosen = 0, chosen_alone = 0;
    for (size_t i = 0; i < model->functions.count; i++) {
        functions += is_in(&model->functions.items[i].value, edition);
        contexts += model->functions.items[i].value.contexts[edition];
    }
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.items[i].value;
        chosen += node_is_chosen(node, edition);
        chosen_alone += node_is_chosen(node, edition) && !node_is_chosen(node, !edition);
    }
    const struct page_edition *input = &data->input->editions[edition];
    struct json *json = &data->json;
    json_open(json, key, '{');
    json_string(json, "path", input->path);
    json_bool(json, "probes", profile->probe_based);
    json_bool(json, "flat", profile->flat_contexts);
    json_bool(json, "flowSensitive", profile->flow_sensitive);
    json_bool(json, "partial", profile->partial);
    json_bool(json, "hashed", profile->hashed_names);
    json_number(json, "counts", model->samples[edition]);
    json_number(json, "functions", functions);
    json_number(json, "contexts", contexts);
    json_number(json, "chosen", chosen);
    json_number(json, "chosenAlone", chosen_alone);
    json_number(json, "densityTenths", (uint64_t)MIN(input->density * 10 + 0.5, 1e18));
    json_bool(json, "dense", input->density >= data->input->wanted_density);
    if (input->recording)
        put_recording(json, input->recording);
    json_close(json, '}');
}

// The least part of the samples that must move between functions to turn one profile into the
// other.
static double share_moved(const struct model *model)
{
    double distance = 0;
    for (size_t i = 0; i < model->functions.count; i++) {
        const uint64_t *self = model->functions.items[i].value.self;
        distance += fabs(model_share(model, CURRENT, self[CURRENT]) -
                         model_share(model, EARLIER, self[EARLIER]));
    }
    return distance / 2;
}

static void put_overview(struct page_data *data)
{
    const struct page_input *input = data->input;
    json_string(&data->json, "version", CSPROF_VERSION);
    json_number(&data->json, "wantedDensity", (uint64_t)input->wanted_density);
    put_edition(data, "current", CURRENT);
    if (data->model->profiles[EARLIER]) {
        put_edition(data, "base", EARLIER);
        json_number(&data->json, "movedMillionths",
                    (uint64_t)lround(share_moved(data->model) * 1e6));
    }
    if (input->listings)
        json_string(&data->json, "binary", binary_info(input->listings->binary)->path);
}

// A node weighs no more than its parent and comes after it, so the best of them are a tree.
static struct error *rank_nodes(const struct model *model, struct ranking *ranking,
                                size_t *drawable)
{
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.items[i].value;
        *drawable += node->total[CURRENT] > 0;
        if (node->total[CURRENT] && node->depth < MAX_GRAPH_DEPTH)
            TRY_ALLOC(VEC_PUSH(ranking, (struct ranked){(double)node->total[CURRENT], i}));
    }
    ranking_keep_best(ranking, MAX_GRAPH_CONTEXTS);
    return NULL;
}

static struct error *rank_functions(const struct model *model, struct ranking *ranking,
                                    size_t *sampled)
{
    for (uint32_t i = 0; i < model->functions.count; i++) {
        const struct function_sums *function = &model->functions.items[i].value;
        double weight = MAX(model_share(model, CURRENT, function->self[CURRENT]),
                            model_share(model, EARLIER, function->self[EARLIER]));
        if (is_in(function, CURRENT) || is_in(function, EARLIER))
            TRY_ALLOC(VEC_PUSH(ranking, (struct ranked){weight, i}));
    }
    *sampled = ranking->count;
    ranking_keep_best(ranking, MAX_FUNCTIONS);
    return NULL;
}

static struct error *put_graph(struct page_data *data, const struct ranking *nodes)
{
    struct json *json = &data->json;
    json_open(json, "graph", '[');
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node_map_entry *entry = &data->model->nodes.items[nodes->items[i].index];
        TRY_ALLOC(position_map_put(&data->graph, nodes->items[i].index));
        const struct position_map_entry *parent =
            position_map_find(&data->graph, entry->key.parent);
        json_open(json, NULL, '[');
        json_number(json, NULL, parent ? (uint64_t)(parent - data->graph.items) + 1 : 0);
        put_name(data, NULL, entry->key.function);
        json_number(json, NULL, entry->key.call_site.offset);
        json_number(json, NULL, entry->key.call_site.discriminator);
        put_role(data, NULL, &entry->value);
        json_number(json, NULL, entry->value.self[CURRENT]);
        json_number(json, NULL, entry->value.total[CURRENT]);
        json_number(json, NULL, entry->value.total[EARLIER]);
        json_number(json, NULL, node_starts(data->model, &entry->value, CURRENT));
        json_number(json, NULL, entry->value.self[EARLIER]);
        json_close(json, ']');
    }
    json_close(json, ']');
    return NULL;
}

static struct error *put_function(struct page_data *data, uint32_t index)
{
    const struct function_sums *function = &data->model->functions.items[index].value;
    struct json *json = &data->json;
    json_open(json, NULL, '{');
    put_name(data, "name", index);
    json_number(json, "self", function->self[CURRENT]);
    json_number(json, "total", function->total[CURRENT]);
    json_number(json, "calls", function->calls[CURRENT]);
    json_number(json, "contexts", function->contexts[CURRENT]);
    json_number(json, "chosen", function->chosen);
    if (data->model->profiles[EARLIER]) {
        const uint64_t *checksum = function->checksum;
        json_number(json, "baseSelf", function->self[EARLIER]);
        json_number(json, "baseTotal", function->total[EARLIER]);
        json_number(json, "inlinedCalls", function->inlined_calls[CURRENT]);
        json_number(json, "baseInlinedCalls", function->inlined_calls[EARLIER]);
        json_number(json, "baseContexts", function->contexts[EARLIER]);
        json_bool(json, "rewritten",
                  checksum[CURRENT] && checksum[EARLIER] && checksum[CURRENT] != checksum[EARLIER]);
    }
    if (data->counts_written < MAX_COUNTS) {
        TRY(put_counts(data, function));
        if (data->input->listings && function->contexts[CURRENT])
            TRY(put_source(data, index));
    }
    json_close(json, '}');
    return NULL;
}

static void put_names(struct page_data *data)
{
    json_open(&data->json, "names", '[');
    for (size_t i = 0; i < data->names.count; i++) {
        const struct function_sums *function =
            &data->model->functions.items[data->names.items[i].key].value;
        json_open(&data->json, NULL, '[');
        json_string(&data->json, NULL, function->spelling);
        if (strcmp(function->spelling, function->name->text) != 0)
            json_string(&data->json, NULL, function->name->text);
        json_close(&data->json, ']');
    }
    json_close(&data->json, ']');
}

static struct error *put_parts(struct page_data *data, struct ranking *ranking)
{
    struct json *json = &data->json;
    put_overview(data);

    size_t all = 0;
    TRY(rank_nodes(data->model, ranking, &all));
    json_number(json, "contextsLeftOut", all - ranking->count);
    TRY(put_graph(data, ranking));

    ranking->count = 0;
    TRY(rank_functions(data->model, ranking, &all));
    json_number(json, "functionsLeftOut", all - ranking->count);
    json_open(json, "functions", '[');
    for (size_t i = 0; i < ranking->count; i++)
        TRY(put_function(data, ranking->items[i].index));
    json_close(json, ']');
    put_names(data);
    return NULL;
}

struct error *put_page_data(struct page_data *data)
{
    struct ranking ranking = {0};
    json_open(&data->json, NULL, '{');
    struct error *error = put_parts(data, &ranking);
    json_close(&data->json, '}');
    VEC_FREE(&ranking);
    return error;
}
