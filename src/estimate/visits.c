#include "estimate/visits.h"

struct call_samples {
    uint64_t own, inclusive;
};

DEFINE_MAP(call_map, struct call_key, struct call_samples)

struct context_state {
    uint32_t site; // The block whose call is the last frame, or NONE.
    uint64_t samples;
};

struct collector {
    struct visits *visits;
    const struct graph *graph;
    const struct counts *hits;
    struct context_state *contexts;
    struct call_map calls;
};

static struct error *sight(struct collector *collector, uint32_t context, uint32_t block,
                           uint64_t samples, bool own)
{
    struct visits *visits = collector->visits;
    uint32_t routine = collector->graph->blocks.items[block].routine;
    struct visit_map_entry *visit =
        visit_map_put(&visits->all, (struct visit_key){context, routine});
    TRY_ALLOC(visit);
    accumulate(&visit->value.own, own ? samples : 0);
    accumulate(&visit->value.inclusive, samples);
    accumulate(&collector->contexts[context].samples, samples);
    struct sighting_map_entry *sighting = sighting_map_put(
        &visits->sightings, (struct sighting){(uint32_t)(visit - visits->all.items), block});
    TRY_ALLOC(sighting);
    accumulate(&sighting->value, samples);
    return NULL;
}

static bool calls_directly(const struct graph *graph, uint32_t site, uint32_t routine)
{
    return site != NONE && graph_entered_routine(graph, &graph->blocks.items[site]) == routine;
}

// A walk of frame pointers misses the caller of a function whose frame is not linked. Where
// that could not be repaired, the stack is empty or makes it a false target of an indirect call.
static bool may_lack_caller(const struct collector *collector, struct count_key hit, uint32_t block)
{
    const struct graph *graph = collector->graph;
    uint32_t site = collector->contexts[hit.context].site;
    if (site == NONE)
        return collector->hits->shape.has_contexts &&
               binary_frame_link(graph->binary, hit.from) == FRAME_UNLINKED;
    if (!graph->routines.items[graph->blocks.items[block].routine].is_called)
        return false;
    const struct graph_instruction *call = graph_last_step(graph, &graph->blocks.items[site]);
    return step_calls_indirectly(call) &&
           binary_frame_link(graph->binary, hit.from) == FRAME_UNLINKED &&
           binary_frame_link(graph->binary, call->address) == FRAME_LINKED;
}

// A sample with a doubtful stack still counts for its block, but not for a context.
static struct error *sight_hits(struct collector *collector)
{
    for (size_t i = 0; i < collector->hits->entries.count; i++) {
        const struct count_entry *hit = &collector->hits->entries.items[i];
        uint32_t block = graph_block_at(collector->graph, hit->key.from);
        if (block != NONE && hit->value && !may_lack_caller(collector, hit->key, block))
            TRY(sight(collector, hit->key.context, block, hit->value, true));
    }
    return NULL;
}

// A context is numbered after its parent, so its samples are complete when it is reached.
static struct error *sight_callers(struct collector *collector)
{
    for (uint32_t context = (uint32_t)collector->hits->contexts.count; context; context--) {
        struct context_state state = collector->contexts[context];
        uint32_t parent = (uint32_t)counts_link(collector->hits, context).parent;
        if (state.site != NONE && state.samples)
            TRY(sight(collector, parent, state.site, state.samples, false));
    }
    return NULL;
}

static struct error *note_call(struct collector *collector, const struct visit_map_entry *visit)
{
    const struct graph *graph = collector->graph;
    struct call_key key = {collector->contexts[visit->key.context].site, visit->key.routine};
    if (key.site == NONE)
        return NULL;
    bool may_call = step_calls_indirectly(graph_last_step(graph, &graph->blocks.items[key.site])) &&
                    graph->routines.items[key.callee].range->is_entry;
    if (!may_call && !calls_directly(graph, key.site, key.callee))
        key.site = NONE;
    struct call_map_entry *call = call_map_put(&collector->calls, key);
    TRY_ALLOC(call);
    accumulate(&call->value.own, visit->value.own);
    accumulate(&call->value.inclusive, visit->value.inclusive);
    return NULL;
}

static int compare_calls(const void *left, const void *right)
{
    const struct call_key *a = left, *b = right;
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee, b->callee);
}

static struct error *list_calls(struct collector *collector)
{
    struct visits *visits = collector->visits;
    for (size_t i = 0; i < visits->all.count; i++)
        TRY(note_call(collector, &visits->all.items[i]));
    for (size_t i = 0; i < collector->calls.count; i++) {
        const struct call_map_entry *call = &collector->calls.items[i];
        TRY_ALLOC(VEC_PUSH(&visits->calls, (struct seen_call){call->key, call->value.own,
                                                              call->value.inclusive, 0}));
    }
    VEC_SORT(&visits->calls, compare_calls);
    size_t blocks = collector->graph->blocks.count;
    TRY_ALLOC(visits->first_call = calloc(blocks + 1, sizeof *visits->first_call));
    for (uint32_t block = 0, call = 0; block <= blocks; block++) {
        while (call < visits->calls.count && visits->calls.items[call].key.site < block)
            call++;
        visits->first_call[block] = call;
    }
    return NULL;
}

static struct error *collect(struct collector *collector)
{
    TRY_ALLOC(collector->contexts);
    collector->contexts[EMPTY_CONTEXT].site = NONE;
    for (uint32_t context = 1; context <= collector->hits->contexts.count; context++)
        collector->contexts[context].site =
            graph_block_at(collector->graph, counts_link(collector->hits, context).last.address);
    TRY(sight_hits(collector));
    TRY(sight_callers(collector));
    return list_calls(collector);
}

struct error *visits_collect(struct visits *visits, const struct graph *graph,
                             const struct counts *hits)
{
    struct collector collector = {
        visits, graph, hits,
        .contexts = calloc(hits->contexts.count + 1, sizeof(struct context_state))};
    struct error *error = collect(&collector);
    free(collector.contexts);
    call_map_deinit(&collector.calls);
    return error;
}

void visits_deinit(struct visits *visits)
{
    visit_map_deinit(&visits->all);
    sighting_map_deinit(&visits->sightings);
    VEC_FREE(&visits->calls);
    free(visits->first_call);
}
