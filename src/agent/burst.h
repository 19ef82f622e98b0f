// One burst: the stack of an interrupted thread, and the branches that it will take next.
#pragma once

#include "agent/blocks.h"
#include "agent/stack.h"

// All that a burst needs. One thread uses it at a time; only the pages that it touches exist.
struct workspace {
    _Alignas(16) uint8_t agent_stack[128 << 10];
    struct ring_burst output;
    struct objects objects;
    struct stack stack;
    struct blocks blocks;
    struct memory memory;
    struct machine machine;
};

// `workspace` must be zeroed, executable memory.
void workspace_init(struct workspace *workspace);

// Runs ahead of `thread` and puts the items in `workspace->output`, whose pid must be set. The
// burst stands for `periods` of the thread's time. Returns the number of samples.
size_t burst_run(struct workspace *workspace, const mcontext_t *thread, unsigned periods);
