// What the code itself says of calls, for checking stacks against. Answers are remembered.
#pragma once

#include "base/map.h"
#include "unwind/code.h"

// Other values are the ids of the binary's functions.
#define EXTERNAL_FUNCTION UINT32_C(0xffffffff)
#define UNKNOWN_FUNCTION UINT32_C(0xfffffffe)

struct site {
    uint32_t function;
    uint32_t callee; // UNKNOWN_FUNCTION unless it is a direct call.
    // The function's frame record is in place, so a walk of frame pointers from here sees its
    // caller.
    bool frame_linked;
};

struct call_pair {
    uint32_t caller, callee;
};

// How one function can have come to run on top of another.
struct call_search {
    place call;       // The only call that can have led there, or NOWHERE.
    bool needs_frame; // It was by some call, and not by tail calls.
};

DEFINE_MAP(site_map, place, struct site)
DEFINE_MAP(call_search_map, struct call_pair, struct call_search)

// Zeroed, it is empty.
struct call_sites {
    struct site_map sites;
    struct call_search_map searches;
};

// Takes any place, EXTERNAL too.
MUST_CHECK struct error *call_sites_at(struct call_sites *sites, struct code code, place at,
                                       struct site *out);

MUST_CHECK struct error *call_sites_search(struct call_sites *sites, struct code code,
                                           struct call_pair pair, struct call_search *out);

void call_sites_deinit(struct call_sites *sites);
