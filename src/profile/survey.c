// One thread only lists the nodes. All then read them, and leave what the order needs in arrays.
#include "profile/survey.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "profile/graft.h"
#include "profile/prefetch.h"
#include "profile/totals.h"
#include "profile/walk.h"

enum { RUN_LENGTH = 1 << 10 };

#define NO_SAMPLES UINT32_MAX

struct listed_node {
    uint32_t first_child; // The children are neighbours in the list, and end at the next one's.
    uint32_t function;    // A name's id, or NO_SAMPLES.
    uint32_t sorted;      // The sibling that belongs in its place.
};

struct sibling {
    uint64_t hash;
    const struct name *function;
    uint32_t index;
};

// One thread's.
struct surveyor {
    struct call_graph graph;
    struct leaf_sums sums;
    VEC(struct sibling) siblings;
    uint64_t samples;
    THREADS_APART;
};

struct surveying {
    struct profile *profile;
    VEC(struct context *) contexts; // Breadth first, from the root.
    VEC(struct listed_node) nodes;  // One for each of those, and one more.
    VEC(struct surveyor) surveyors;
};

uint64_t call_count(const struct context *callee)
{
    const struct call_target *target =
        context_find_target(callee->parent, callee->call_site, callee->function);
    uint64_t estimate = flat_entry_estimate(callee);
    return target ? MAX(target->count, estimate) : estimate;
}

static struct error *list_nodes(struct surveying *s)
{
    enum { CHILDREN_AHEAD = 12, CONTEXT_AHEAD = 24 };
    TRY_ALLOC(VEC_PUSH(&s->contexts, &s->profile->root));
    for (size_t next = 0; next < s->contexts.count; next++) {
        struct context **at = s->contexts.items + next;
        if (next + CONTEXT_AHEAD < s->contexts.count) {
            __builtin_prefetch(&at[CONTEXT_AHEAD]->children);
            __builtin_prefetch(at[CHILDREN_AHEAD]->children.items);
        }
        const struct context *parent = *at;
        TRY_ALLOC(
            s->contexts.count < UINT32_MAX - parent->children.count &&
            VEC_PUSH(&s->nodes, (struct listed_node){.first_child = (uint32_t)s->contexts.count}) &&
            VEC_RESERVE(&s->contexts, s->contexts.count + parent->children.count));
        for (uint32_t i = 0; i < parent->children.count; i++)
            s->contexts.items[s->contexts.count++] = parent->children.items[i];
    }
    TRY_ALLOC(
        VEC_PUSH(&s->nodes, (struct listed_node){.first_child = (uint32_t)s->contexts.count}));
    return NULL;
}

static bool add_edge(struct call_graph *graph, struct call_edge edge, uint64_t calls)
{
    struct call_graph_entry *entry = call_graph_put(graph, edge);
    if (entry)
        accumulate(&entry->value, calls);
    return entry;
}

static inline int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return a->hash != b->hash ? COMPARE(a->hash, b->hash) : name_compare(a->function, b->function);
}

DEFINE_SORT(sort_siblings, struct sibling, compare_siblings)

static struct error *read_children(struct surveying *s, struct surveyor *own, size_t parent)
{
    const struct context *caller = s->contexts.items[parent];
    uint32_t first = s->nodes.items[parent].first_child, count = caller->children.count;
    TRY_ALLOC(VEC_RESERVE(&own->siblings, count));
    for (uint32_t i = first; i < first + count; i++) {
        prefetch_contexts_ahead(s->contexts.items + i, s->contexts.count - i);
        const struct context *callee = s->contexts.items[i];
        const struct name *name = callee->function;
        uint64_t calls = caller->has_samples && callee->has_samples ? call_count(callee) : 0;
        TRY_ALLOC(!parent ||
                  add_edge(&own->graph, (struct call_edge){caller->function, name}, calls));
        TRY_ALLOC(leaf_sums_add(&own->sums, callee));
        own->samples += callee->total;
        s->nodes.items[i].function = callee->has_samples ? name->id : NO_SAMPLES;
        own->siblings.items[i - first] = (struct sibling){
            count > 1 ? call_hash(name_guid(name), callee->call_site) : 0, name, i};
    }
    sort_siblings(own->siblings.items, count);
    for (uint32_t i = 0; i < count; i++)
        s->nodes.items[first + i].sorted = own->siblings.items[i].index;
    return NULL;
}

static struct error *read_run(void *context, unsigned worker, size_t run)
{
    enum { PARENT_AHEAD = 8, TARGETS_AHEAD = 4 };
    struct surveying *s = context;
    struct surveyor *own = &s->surveyors.items[worker];
    TRY_ALLOC(own->sums.by_id || leaf_sums_init(&own->sums, &s->profile->names));
    for (size_t i = run * RUN_LENGTH; i < MIN((run + 1) * RUN_LENGTH, s->contexts.count); i++) {
        if (i + PARENT_AHEAD < s->contexts.count) {
            prefetch_context(s->contexts.items[i + PARENT_AHEAD]);
            __builtin_prefetch(s->contexts.items[i + TARGETS_AHEAD]->targets.items);
        }
        TRY(read_children(s, own, i));
    }
    TRY_ALLOC(profile_settle(&own->sums.profile));
    return NULL;
}

// A counting sort of the nodes, which are taken in their final order.
static struct error *group_by_function(struct survey *survey, const struct surveying *s)
{
    const struct listed_node *nodes = s->nodes.items;
    TRY_ALLOC(VEC_RESIZE(&survey->function_ends, s->profile->names.by_id.count));
    size_t *ends = survey->function_ends.items, total = 0;
    for (size_t i = 1; i < s->contexts.count; i++)
        if (nodes[i].function != NO_SAMPLES)
            ends[nodes[i].function]++;
    for (size_t id = 0; id < survey->function_ends.count; id++) {
        size_t count = ends[id];
        ends[id] = total;
        total += count;
    }
    TRY_ALLOC(VEC_RESIZE(&survey->by_function, total));
    uint32_t *queue = zeroed_table(s->contexts.count, sizeof *queue); // It starts with the root.
    TRY_ALLOC(queue);
    for (size_t next = 0, queued = 1; next < queued; next++) {
        const struct listed_node *parent = &nodes[queue[next]];
        for (uint32_t i = parent->first_child; i < parent[1].first_child; i++) {
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): each node is queued once.
            uint32_t child = queue[queued++] = nodes[i].sorted;
            if (nodes[child].function != NO_SAMPLES)
                survey->by_function.items[ends[nodes[child].function]++] = s->contexts.items[child];
        }
    }
    free(queue);
    return NULL;
}

static struct error *join_graphs(struct survey *survey, const struct surveying *s)
{
    for (size_t worker = 0; worker < s->surveyors.count; worker++) {
        const struct surveyor *own = &s->surveyors.items[worker];
        survey->samples += own->samples;
        for (size_t i = 0; i < own->graph.count; i++)
            TRY_ALLOC(add_edge(&survey->graph, own->graph.items[i].key, own->graph.items[i].value));
    }
    return NULL;
}

static struct error *summarize(struct survey *survey, const struct surveying *s)
{
    struct profile *sums = &s->surveyors.items->sums.profile;
    for (size_t worker = 1; worker < s->surveyors.count; worker++)
        TRY(profile_graft(sums, &s->surveyors.items[worker].sums.profile, GRAFT_SUM));
    return profile_summarize(sums, false, &survey->summary);
}

struct conclusion {
    struct survey *survey;
    const struct surveying *surveying;
};

static struct error *conclude(void *context, unsigned worker, size_t task)
{
    (void)worker;
    const struct conclusion *c = context;
    if (task)
        return summarize(c->survey, c->surveying);
    TRY(group_by_function(c->survey, c->surveying));
    return join_graphs(c->survey, c->surveying);
}

static struct error *run(struct survey *survey, struct surveying *s, unsigned threads)
{
    TRY(list_nodes(s));
    TRY_ALLOC(VEC_RESIZE(&s->surveyors, threads));
    TRY(parallel_for(threads, howmany(s->contexts.count, RUN_LENGTH), read_run, s));
    return parallel_for(threads, 2, conclude, &(struct conclusion){survey, s});
}

struct error *survey_trie(struct survey *survey, struct profile *profile, unsigned threads)
{
    struct surveying s = {.profile = profile};
    struct error *error = run(survey, &s, threads);
    for (size_t worker = 0; worker < s.surveyors.count; worker++) {
        struct surveyor *own = &s.surveyors.items[worker];
        call_graph_deinit(&own->graph);
        leaf_sums_deinit(&own->sums);
        VEC_FREE(&own->siblings);
    }
    VEC_FREE(&s.contexts);
    VEC_FREE(&s.nodes);
    VEC_FREE(&s.surveyors);
    return error;
}

void survey_deinit(struct survey *survey)
{
    call_graph_deinit(&survey->graph);
    VEC_FREE(&survey->by_function);
    VEC_FREE(&survey->function_ends);
}
