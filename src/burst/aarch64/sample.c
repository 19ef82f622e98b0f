// On AArch64 nothing runs ahead yet: a burst is one sample, with its stack and no branches.
#include "burst/workspace.h"

const size_t workspace_cpu_size = 0;

bool cpu_probe(void)
{
    return true;
}

bool workspace_init_cpu(struct workspace *workspace)
{
    (void)workspace;
    return true;
}

// The vector registers stay our own.
void vectors_save(struct vectors *vectors)
{
    (void)vectors;
}

void vectors_restore(struct vectors *vectors)
{
    (void)vectors;
}

enum burst_end burst_run(struct workspace *workspace, const struct thread_state *thread,
                         unsigned copies)
{
    workspace->copies = copies;
    stack_unwind(&workspace->stack, &workspace->segments, cpu_innermost_frame(thread));
    workspace_cut_sample(workspace, thread->registers.pc);
    return BURST_COMPLETE;
}
