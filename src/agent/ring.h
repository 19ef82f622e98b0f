// The memory that the recorder shares with the agent in every recorded process. It is a System V
// segment, so it takes none of the program's file descriptors and outlasts its crash.
//
// A thread claims any free slot, copies one burst into it and marks it full; the recorder empties
// it. Nobody ever waits, so a process that dies halfway costs one slot and nothing else.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

// "ID:TOKEN" in decimal. Ids are reused, so the token says whether the segment is still ours.
#define RING_VARIABLE "CSPROF_RING"

enum {
    RING_SLOTS = 256,
    RING_BURST_WORDS = 32 << 10,
    RING_PERIOD_NS = 4000000, // Of a thread's CPU time between bursts.
    RING_MAX_FRAMES = 127,    // As perf's default.
    RING_MAX_BRANCHES = 32,
    RING_BUILD_ID_SIZE = 20,
    // While the program has this much time to spare for the agent, every tick starts a burst.
    RING_FULL_CREDIT_NS = 10000000,
};

enum ring_item_kind { RING_MAPPING, RING_SAMPLE };

struct ring_item {
    uint16_t kind;  // An enum ring_item_kind.
    uint16_t words; // The whole item's size.
};

// Code that the samples after it may lie in. Every burst names its own.
struct ring_mapping {
    struct ring_item item;
    uint32_t build_id_size;
    uint64_t start, size, file_offset;
    uint8_t build_id[RING_BUILD_ID_SIZE];
    char path[]; // NUL-terminated.
};

struct ring_sample {
    struct ring_item item;
    uint16_t frame_count, branch_count;
    uint64_t addresses[]; // The stack, leaf first; then each branch's two ends, oldest first.
};

struct ring_burst {
    uint64_t time;  // On the monotonic clock.
    uint64_t birth; // Differs after a fork or an exec, even if the pid does not.
    uint32_t pid, tid;
    char process_name[16], thread_name[16];
    uint64_t word_count;
    uint64_t words[RING_BURST_WORDS]; // Items.
};

enum ring_slot_state { RING_FREE, RING_CLAIMED, RING_FULL };
enum ring_window { RING_BEFORE, RING_OPEN, RING_AFTER };

// Why some thread could not be recorded.
enum ring_problem {
    RING_NO_TIMER,
    RING_NO_WORKSPACE,
    RING_NO_READING,
    RING_OTHER_DECODER,
    RING_FLOAT_TRAPS,
    RING_SANDBOX,
    RING_PROBLEM_COUNT,
};

struct ring {
    uint64_t token;
    _Atomic uint32_t window;   // An enum ring_window.
    _Atomic uint32_t problems; // A bit for each enum ring_problem.
    _Atomic uint64_t processes, lost_bursts;
    _Atomic uint64_t sampled_ns, agent_ns; // CPU time that the timers saw, and the agent's part.
    _Atomic int64_t credit_ns;
    _Atomic uint32_t states[RING_SLOTS]; // Each an enum ring_slot_state.
    struct ring_burst slots[RING_SLOTS];
};
