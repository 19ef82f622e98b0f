// The order in which the pre-inliner takes functions: callers before callees, and within a cycle
// of calls, along its heaviest edges.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

struct call_edge {
    const struct name *caller, *callee;
};

// The weight of each edge.
DEFINE_MAP(call_graph, struct call_edge, uint64_t)

// Fills `order` with all the names of the table, which holds those of the graph. Edges no heavier
// than `cold` are ignored, unless it is 0.
MUST_CHECK struct error *call_graph_order(const struct call_graph *graph, const struct names *names,
                                          uint64_t cold, bool sort_cycles,
                                          const struct name **order);

// Gives each name of the table, by its id, a number that it shares with those in a cycle with it.
MUST_CHECK struct error *call_graph_cycles(const struct call_graph *graph,
                                           const struct names *names, uint32_t *cycles);
