// An interrupt waits for the oldest instruction to finish, so its sample lands on the next one. The
// figures are rounded ratios of timer samples to true counts, for C and C++ programs on AMD Zen 4.
#include "estimate/costs.h"

#define AT_JUMP_TARGET 0.9 // It pays for the mispredicted jumps.
#define AFTER_RETURN 0.8
#define AFTER_UNTAKEN_JUMP 0.25
#define AT_SLOW 5.0 // One of many steps may itself be interrupted.

static const double after_work[WORK_KIND_COUNT] = {
    [WORK_SIMPLE] = 0.6,     [WORK_NONE] = 0.5,  [WORK_TRAP] = 1,
    [WORK_VECTOR] = 1.2,     [WORK_STACK] = 0.6, [WORK_STORE] = 0.7,
    [WORK_LOAD_LOCAL] = 1.1, [WORK_LOAD] = 2.3,  [WORK_SLOW] = 10,
};

static double cost_of_arriving(const struct graph *graph, uint32_t step)
{
    const struct graph_instruction *steps = graph->steps.items;
    const struct basic_block *block = &graph->blocks.items[steps[step].block];
    if (step > block->first_step)
        return after_work[steps[step - 1].work];
    if (steps[step].is_target || !block->has_predecessor ||
        steps[step].block == graph->routines.items[block->routine].first_block)
        return AT_JUMP_TARGET;
    return steps[step - 1].instruction.kind == INSTRUCTION_CALL ? AFTER_RETURN : AFTER_UNTAKEN_JUMP;
}

double cost_at(const struct graph *graph, uint32_t step)
{
    bool is_slow = graph->steps.items[step].work == WORK_SLOW;
    return cost_of_arriving(graph, step) + (is_slow ? AT_SLOW : 0);
}
