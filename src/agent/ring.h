// The memory that the recorder shares with the agent in every recorded process. It is a System V
// segment, so it takes none of the program's file descriptors and outlasts its crash.
//
// A thread claims any free slot, copies one burst into it and marks it full; the recorder empties
// it. Nobody ever waits, so a process that dies halfway costs one slot and nothing else.
#pragma once

#include "burst/output.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>

// "ID:TOKEN:DEPTH" in decimal. Ids are reused, so the token says whether the segment is still ours.
// The depth is csprof's own sandbox_depth().
#define RING_VARIABLE "CSPROF_RING"

enum {
    RING_SLOTS = 256,
    RING_PERIOD_NS = 4000000, // Of a thread's CPU time between bursts.
    // While the program has this much time to spare for the agent, every tick starts a burst.
    RING_FULL_CREDIT_NS = 10000000,
};

enum ring_slot_state { RING_FREE, RING_CLAIMED, RING_FULL };
enum ring_window { RING_BEFORE, RING_OPEN, RING_AFTER };

// Why some thread could not be recorded.
enum ring_problem {
    RING_NO_TIMER,
    RING_NO_WORKSPACE,
    RING_NO_READING,
    RING_NO_DECODER,
    RING_OTHER_LIBC,
    RING_FLOAT_TRAPS,
    RING_SANDBOX,
    RING_PROBLEM_COUNT,
};

struct ring {
    uint64_t token;
    char decoder_path[PATH_MAX];
    bool standby;              // The agent records only those processes that shut the tracer out.
    int64_t burst_time;        // For each period.
    int64_t earned_ns;         // What bursts may cost, for each period.
    _Atomic bool was_needed;   // On standby.
    _Atomic uint32_t window;   // An enum ring_window.
    _Atomic uint32_t problems; // A bit for each enum ring_problem.
    _Atomic uint64_t processes, lost_bursts;
    _Atomic uint64_t sampled_ns, agent_ns; // CPU time that the timers saw, and the agent's part.
    _Atomic int64_t credit_ns;
    int64_t system_call_time, clock_time; // For the bursts.
    _Atomic uint32_t states[RING_SLOTS];  // Each an enum ring_slot_state.
    struct burst_output slots[RING_SLOTS];
};
