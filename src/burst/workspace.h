// The inside of a workspace, for the CPUs' folders.
#pragma once

#include "burst/burst.h"
#include "burst/stack.h"

struct taken_branch {
    uint64_t from, to;
};

// The branches that are not in a sample yet.
struct trail {
    size_t count;
    bool follows; // The first is the last of the sample before.
    struct taken_branch branches[SAMPLE_MAX_BRANCHES];
};

struct workspace {
    struct burst_length length;
    int64_t time_left;
    unsigned copies, runs;
    long system_call;
    struct trail trail;
    struct vectors vectors;
    struct segments segments;
    struct stack stack;
    struct burst_output output;
    struct memory memory;
    _Alignas(PAGE) uint8_t cpu[]; // What the CPU's folder keeps.
};

// Each CPU's folder defines these two. The second gets zeroed memory.
extern const size_t workspace_cpu_size;
bool workspace_init_cpu(struct workspace *workspace);

// Writes the trail as a sample, with the stack as it is and `leaf` on top, and keeps the last
// branch. False if there is no room.
bool workspace_cut_sample(struct workspace *workspace, uint64_t leaf);

// Writes what is left of the trail. The next branch will not follow on from it.
void workspace_end_trail(struct workspace *workspace);
