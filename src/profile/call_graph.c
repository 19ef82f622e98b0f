// Tarjan's search finds the strongly connected components, callees first, so the order is filled
// from its end. Within a component, Kruskal's algorithm keeps a spanning tree of the heaviest
// edges, and the members follow the direction of those. With a -10-> b -7-> c -1-> a, the last edge
// is not kept, and the order is a, b, c.
//
// Functions are numbered, and edges tried, in order of name, which settles every tie as LLVM does.
#include "profile/call_graph.h"

struct graph_edge {
    uint32_t caller, callee;
    uint64_t weight;
    bool in_tree;
};

struct vertex {
    const struct name *name;
    struct graph_edge *edges, *next_edge, *edges_end;
    uint32_t visit, low; // The number of its visit, from 1, and the lowest that it reaches.
    uint32_t component;  // The visit number of its component's first member, once that is complete.
    uint32_t leader;     // For union-find.
    uint32_t waiting;    // Tree edges that lead to it and have not been followed.
    bool queued;
};

struct cycle_search {
    struct arena arena;
    struct vertex *vertices;
    uint32_t count, visits;
    uint32_t *path, *stack, *queue; // Each has room for all vertices.
    uint32_t path_count, stack_count;
    struct ranked_edge *ranked; // Room for all edges.
    bool sort_cycles;
    const struct name **order;
    uint32_t unfilled;
};

struct ranked_edge {
    struct graph_edge *edge;
    size_t rank;
};

static int compare_vertices(const void *left, const void *right)
{
    const struct vertex *a = left, *b = right;
    return name_compare(a->name, b->name);
}

static int compare_ends(const void *left, const void *right)
{
    const struct graph_edge *a = left, *b = right;
    return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->callee, b->callee);
}

static int compare_weights(const void *left, const void *right)
{
    const struct ranked_edge *a = left, *b = right;
    int order = COMPARE(b->edge->weight, a->edge->weight);
    return order ? order : COMPARE(a->rank, b->rank);
}

static bool build(struct cycle_search *s, const struct call_graph *graph, const struct names *names,
                  uint64_t cold)
{
    uint32_t *numbers = ARENA_ARRAY(&s->arena, uint32_t, s->count);
    struct graph_edge *edges = ARENA_ARRAY(&s->arena, struct graph_edge, graph->count);
    s->vertices = ARENA_ARRAY(&s->arena, struct vertex, s->count);
    s->path = ARENA_ARRAY(&s->arena, uint32_t, s->count);
    s->stack = ARENA_ARRAY(&s->arena, uint32_t, s->count);
    s->queue = ARENA_ARRAY(&s->arena, uint32_t, s->count);
    s->ranked = ARENA_ARRAY(&s->arena, struct ranked_edge, graph->count);
    if (!numbers || !edges || !s->vertices || !s->path || !s->stack || !s->queue || !s->ranked)
        return false;

    for (uint32_t i = 0; i < s->count; i++)
        s->vertices[i].name = names->by_id.items[i];
    sort_items(s->vertices, s->count, sizeof *s->vertices, compare_vertices);
    for (uint32_t i = 0; i < s->count; i++)
        numbers[s->vertices[i].name->id] = i;

    struct graph_edge *end = edges;
    for (size_t i = 0; i < graph->count; i++) {
        const struct call_graph_entry *call = &graph->items[i];
        if (!cold || call->value > cold)
            *end++ = (struct graph_edge){.caller = numbers[call->key.caller->id],
                                         .callee = numbers[call->key.callee->id],
                                         .weight = call->value};
    }
    sort_items(edges, (size_t)(end - edges), sizeof *edges, compare_ends);
    for (uint32_t i = 0; i < s->count; i++) {
        struct vertex *vertex = &s->vertices[i];
        vertex->leader = i;
        vertex->edges = vertex->next_edge = edges;
        while (edges != end && edges->caller == i)
            edges++;
        vertex->edges_end = edges;
    }
    return true;
}

static uint32_t find_leader(struct vertex *vertices, uint32_t i)
{
    while (vertices[i].leader != i) {
        vertices[i].leader = vertices[vertices[i].leader].leader;
        i = vertices[i].leader;
    }
    return i;
}

// Ranks the edges inside a component, marks those of the tree, and returns how many it ranked.
static size_t span_component(struct cycle_search *s, const uint32_t *members, uint32_t count)
{
    size_t ranked = 0;
    while (count--) {
        const struct vertex *member = &s->vertices[members[count]];
        for (struct graph_edge *edge = member->edges; edge != member->edges_end; edge++) {
            if (s->vertices[edge->callee].component == member->component) {
                s->ranked[ranked] = (struct ranked_edge){edge, ranked};
                ranked++;
            }
        }
    }
    sort_items(s->ranked, ranked, sizeof *s->ranked, compare_weights);
    for (size_t i = 0; i < ranked; i++) {
        struct graph_edge *edge = s->ranked[i].edge;
        uint32_t caller = find_leader(s->vertices, edge->caller);
        uint32_t callee = find_leader(s->vertices, edge->callee);
        if (caller != callee) {
            s->vertices[callee].leader = caller;
            s->vertices[edge->callee].waiting++;
            edge->in_tree = true;
        }
    }
    return ranked;
}

// Puts the members of a cycle in `queue`, in their final order.
static void sort_cycle(struct cycle_search *s, const uint32_t *members, uint32_t count)
{
    size_t ranked = span_component(s, members, count);
    uint32_t queued = 0;
    for (size_t i = 0; i < ranked; i++) {
        uint32_t caller = s->ranked[i].edge->caller;
        if (!s->vertices[caller].queued && !s->vertices[caller].waiting) {
            s->vertices[caller].queued = true;
            s->queue[queued++] = caller;
        }
    }
    for (uint32_t i = 0; i < queued; i++) {
        const struct vertex *member = &s->vertices[s->queue[i]];
        for (const struct graph_edge *edge = member->edges; edge != member->edges_end; edge++)
            if (edge->in_tree && !--s->vertices[edge->callee].waiting)
                s->queue[queued++] = edge->callee;
    }
}

static void complete_component(struct cycle_search *s, uint32_t first)
{
    uint32_t count = 0;
    do {
        count++;
        s->vertices[s->stack[--s->stack_count]].component = s->vertices[first].visit;
    } while (s->stack[s->stack_count] != first);

    const uint32_t *members = s->stack + s->stack_count;
    if (count > 1 && s->sort_cycles) {
        sort_cycle(s, members, count);
        members = s->queue;
    }
    s->unfilled -= count;
    for (uint32_t i = 0; s->order && i < count; i++)
        s->order[s->unfilled + i] = s->vertices[members[i]].name;
}

static void visit(struct cycle_search *s, uint32_t i)
{
    s->vertices[i].visit = s->vertices[i].low = ++s->visits;
    s->path[s->path_count++] = s->stack[s->stack_count++] = i;
}

static void search_from(struct cycle_search *s, uint32_t start)
{
    visit(s, start);
    while (s->path_count) {
        uint32_t current = s->path[s->path_count - 1];
        struct vertex *vertex = &s->vertices[current];
        if (vertex->next_edge == vertex->edges_end) {
            s->path_count--;
            if (vertex->low == vertex->visit)
                complete_component(s, current);
            continue;
        }
        // An edge to a new vertex is looked at again when the search comes back.
        const struct vertex *callee = &s->vertices[vertex->next_edge->callee];
        if (!callee->visit) {
            visit(s, vertex->next_edge->callee);
            continue;
        }
        if (!callee->component)
            vertex->low = MIN(vertex->low, callee->low);
        vertex->next_edge++;
    }
}

static bool search_all(struct cycle_search *s, const struct call_graph *graph,
                       const struct names *names, uint64_t cold)
{
    s->count = s->unfilled = (uint32_t)names->by_id.count;
    if (!build(s, graph, names, cold))
        return false;
    for (uint32_t i = 0; i < s->count; i++)
        if (!s->vertices[i].visit)
            search_from(s, i);
    return true;
}

struct error *call_graph_order(const struct call_graph *graph, const struct names *names,
                               uint64_t cold, bool sort_cycles, const struct name **order)
{
    struct cycle_search s = {.sort_cycles = sort_cycles, .order = order};
    bool searched = search_all(&s, graph, names, cold);
    arena_deinit(&s.arena);
    return searched ? NULL : error_no_memory();
}

struct error *call_graph_cycles(const struct call_graph *graph, const struct names *names,
                                uint32_t *cycles)
{
    struct cycle_search s = {0};
    bool searched = search_all(&s, graph, names, 0);
    for (uint32_t i = 0; searched && i < s.count; i++)
        cycles[s.vertices[i].name->id] = s.vertices[i].component;
    arena_deinit(&s.arena);
    return searched ? NULL : error_no_memory();
}
