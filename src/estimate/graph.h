// The control-flow graph of the sampled code, and of the functions that it calls directly.
// Everything is in order of address, and named by its index.
#pragma once

#include "binary/work.h"
#include "counts/counts.h"
#include "estimate/network.h"

struct graph_instruction {
    uint64_t address;
    uint64_t target; // Of a direct call or jump, and else 0.
    uint64_t hits;
    uint32_t block; // NONE for padding.
    struct instruction instruction;
    uint8_t work; // An enum work_kind.
    bool is_target;
};

// Instructions that run equally often. A call ends one too.
struct basic_block {
    uint32_t first_step, last_step;
    uint32_t routine;
    uint32_t next;     // The block that it runs on into, or NONE.
    uint32_t target;   // The block that it calls or jumps to, or NONE.
    uint32_t switcher; // The routine whose jump tables list it, or NONE.
    bool has_predecessor;
    double count; // The estimate, in samples for each instruction of average cost.
    double taken; // The share of that which goes to `target`.
};

// One range of a function.
struct routine {
    const struct function_range *range;
    uint32_t first_block, end_block;
    bool jumps_indirectly, has_table;
    bool is_called, is_jumped_to; // Directly, from the graph's other code.
    double outside_calls;         // The estimate of the calls from code that is not in the graph.
};

struct graph {
    struct binary *binary;
    VEC(struct graph_instruction) steps;
    VEC(struct basic_block) blocks;
    VEC(struct routine) routines;
};

// `graph` starts zeroed but for its binary. Release it whether or not this succeeds.
MUST_CHECK struct error *graph_build(struct graph *graph, const struct counts *hits,
                                     unsigned threads);
void graph_deinit(struct graph *graph);

// The block with an instruction that starts at `address`, or NONE.
uint32_t graph_block_at(const struct graph *graph, uint64_t address);

static inline const struct graph_instruction *graph_last_step(const struct graph *graph,
                                                              const struct basic_block *block)
{
    return &graph->steps.items[block->last_step];
}

static inline bool graph_ends_in_call(const struct graph *graph, const struct basic_block *block)
{
    return graph_last_step(graph, block)->instruction.kind == INSTRUCTION_CALL;
}

static inline bool step_calls_indirectly(const struct graph_instruction *step)
{
    return step->instruction.kind == INSTRUCTION_CALL && !step->target;
}

// The routine that the block enters at its start, by a direct call or from outside it; or NONE.
uint32_t graph_entered_routine(const struct graph *graph, const struct basic_block *block);
