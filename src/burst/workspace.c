// Branches are cut into samples as a CPU with LBR would give them. Neighbours share one branch,
// because a range of code lies between two:
//
//     branches   1 2 ... 30 31 ... 59 60 ...
//     samples    [--------]                      with the stack after branch 30
//                         [----------]           with the stack after branch 60
#include "burst/workspace.h"

#include "base/numbers.h"

#include <sys/mman.h>

enum {
    MAX_SAMPLE_WORDS = 1 + SAMPLE_MAX_FRAMES + 2 * SAMPLE_MAX_BRANCHES,
    MOST_MADE_UP = 32, // Beyond this, a burst of a few branches would weigh more than it can tell.
};

struct workspace *workspace_create(void)
{
    long size = (long)(sizeof(struct workspace) + workspace_cpu_size);
    long address = SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (address < 0)
        return NULL;
    SYSTEM_CALL(madvise, address, size, MADV_NOHUGEPAGE);
    struct workspace *workspace = (struct workspace *)address;
    workspace->memory.vectors = &workspace->vectors;
    workspace->segments.memory = &workspace->memory;
    workspace->segments.output = &workspace->output;
    if (workspace_init_cpu(workspace))
        return workspace;
    workspace_destroy(workspace);
    return NULL;
}

void workspace_destroy(struct workspace *workspace)
{
    if (workspace)
        SYSTEM_CALL(munmap, (long)workspace, (long)(sizeof *workspace + workspace_cpu_size));
}

struct burst_output *burst_begin(struct workspace *workspace, struct program *program,
                                 struct burst_length length)
{
    workspace->length = length;
    workspace->time_left = length.time;
    workspace->runs = 0;
    workspace->trail.count = workspace->segments.count = workspace->output.word_count = 0;
    workspace->trail.follows = false;
    memory_reset(&workspace->memory, program);
    return &workspace->output;
}

long burst_system_call(const struct workspace *workspace)
{
    return workspace->system_call;
}

bool workspace_cut_sample(struct workspace *workspace, uint64_t leaf)
{
    struct burst_output *output = &workspace->output;
    struct trail *trail = &workspace->trail;
    if (output->word_count + MAX_SAMPLE_WORDS > BURST_WORDS)
        return false;
    struct burst_sample *sample = (struct burst_sample *)&output->words[output->word_count];
    size_t callers = MIN(workspace->stack.depth, SAMPLE_MAX_FRAMES - 1), count = 0;
    sample->addresses[count++] = leaf;
    for (size_t i = 0; i < callers; i++)
        sample->addresses[count++] = stack_top(&workspace->stack, i)->return_address;
    memcpy(&sample->addresses[count], trail->branches, trail->count * sizeof *trail->branches);
    *sample = (struct burst_sample){{BURST_SAMPLE, (uint16_t)(1 + count + 2 * trail->count)},
                                    (uint8_t)count,
                                    (uint8_t)trail->count,
                                    (uint8_t)MIN(workspace->copies, UINT8_MAX),
                                    trail->follows};
    output->word_count += sample->item.words;
    if (trail->count) {
        trail->branches[0] = trail->branches[trail->count - 1];
        trail->count = 1;
        trail->follows = true;
    }
    return true;
}

void workspace_end_trail(struct workspace *workspace)
{
    struct trail *trail = &workspace->trail;
    if (trail->count > 1)
        workspace_cut_sample(workspace, trail->branches[trail->count - 1].to);
    trail->count = 0;
    trail->follows = false;
}

void burst_make_up(struct workspace *workspace)
{
    workspace_end_trail(workspace);
    int64_t owed = workspace->length.time;
    int64_t covered = MAX(owed - workspace->time_left, owed / MOST_MADE_UP + 1);
    struct burst_output *output = &workspace->output;
    for (size_t at = 0; covered < owed && at < output->word_count;) {
        struct burst_sample *sample = (struct burst_sample *)&output->words[at];
        if (sample->item.kind == BURST_SAMPLE)
            sample->copies =
                (uint8_t)MIN((sample->copies * owed + covered / 2) / covered, UINT8_MAX);
        at += sample->item.words;
    }
}
