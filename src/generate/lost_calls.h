// Naming a call that lost its probe. The optimizer drops the probes of two calls that it merges
// into one instruction, but mostly leaves those of the blocks that lead there. A block's calls are
// numbered right after it. So the hottest way to the call is followed backward, to a probe after
// which numbers are missing, and the last of those is taken:
//
//     block 2, [call 3] ─┐
//                        ├─► block 6, the call         3 if block 2 ran more, and else 5
//     block 4, [call 5] ─┘
//
// A wrong guess costs the inlining of that call, but no counts: see profile/own_profiles.h.
#pragma once

#include "generate/generator.h"

// A place in a function that probes describe. Index 0 says that nothing more is known of it.
struct probe_site {
    const struct probe_record *record; // NULL if the function has no probes.
    uint32_t index;
};

// The sampled jumps to one address.
struct arrivals {
    uint64_t count;
    uint64_t hottest, hottest_count;
};

DEFINE_MAP(arrival_map, uint64_t, struct arrivals)

// Zeroed, but for the generator. One thread's.
struct lost_calls {
    const struct generator *generator;
    // Of all contexts together, once a call needs them.
    bool has_flow;
    struct coverage coverage;
    struct arrival_map arrivals;
};

MUST_CHECK struct error *lost_call_site(struct lost_calls *calls, uint64_t address,
                                        struct probe_site *out);

void lost_calls_deinit(struct lost_calls *calls);
