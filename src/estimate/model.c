// States the code as a network of flows. Each block is a flow out of the junction at its start:
//
//     side door --> (A) --A--> ( ) --taken--> (C) --C, which returns-->
//         ^                     |              ^
//     tail calls and        not taken          |
//     unknown callers           '--> (B) --B --+--> and also into the junction of B's callee
//
// Samples measure the blocks, and stacks measure each caller's share of a routine's entries. Every
// other flow gets a guess that weighs less than one sample.
#include "estimate/model.h"

#include "estimate/costs.h"

#include <math.h>

enum { LONGEST_GROUP = 8 };

#define GUESS_WEIGHT 0.2 // In samples.
// As in struct measurement: of a caller's share, and of one instruction that we cannot see.
#define SHARE_DOUBT 0.3
#define UNSEEN_DOUBT 3.0

// Guesses of how often a conditional jump is taken.
#define TAKEN_BACKWARD 0.5
#define TAKEN_FORWARD 0.3
#define TAKEN_AWAY 0.2

// What a flow that no samples measure must pay, in instructions. The dearer, the less it is used.
#define FREE 0.01
#define LIKELY 0.5
#define UNLIKELY 10.0
#define VERY_UNLIKELY 30.0

struct routine_state {
    uint32_t side_door, switchboard;      // Junctions. All its indirect jumps lead to the second.
    uint32_t side_entries, outside_calls; // Flows.
    double seen_entries;                  // The samples that tell who entered it.
    bool seen_called;
    bool entered_unseen; // Stacks show entries that no call explains.
};

struct time_model {
    struct graph *graph;
    struct visits *visits;
    struct network network; // Block N is flow N, and starts at junction N.
    struct routine_state *routines;
    uint32_t *taken_flows; // For each block, the flow to its target.
    uint32_t *call_flows;  // For each seen call.
};

static struct error *measure(struct time_model *model, uint32_t flow, uint32_t whole, double events,
                             double rate, double doubt)
{
    TRY_ALLOC(
        VEC_PUSH(&model->network.measurements,
                 (struct measurement){flow, whole, (float)events, (float)rate, (float)doubt}));
    return NULL;
}

// Instructions finish in bursts, so only the samples of several together tell anything. Each one's
// cost is taken to be uncertain by as much as its own size.
static struct error *measure_block(struct time_model *model, uint32_t index)
{
    const struct basic_block *block = &model->graph->blocks.items[index];
    uint32_t at = block->first_step, end = block->last_step + 1;
    double block_hits = 0, block_cost = 0;
    for (uint32_t groups = (end - at + LONGEST_GROUP - 1) / LONGEST_GROUP; groups; groups--) {
        double hits = 0, cost = 0, variance = 0;
        for (uint32_t stop = at + (end - at) / groups; at < stop; at++) {
            double own = cost_at(model->graph, at);
            hits += (double)model->graph->steps.items[at].hits;
            cost += own;
            variance += own * own;
        }
        TRY(measure(model, index, NONE, hits, cost, variance / (cost * cost)));
        block_hits += hits;
        block_cost += cost;
    }
    model->network.flows.items[index].amount = (block_hits + GUESS_WEIGHT) / block_cost;
    return NULL;
}

static uint32_t last_flow(const struct time_model *model)
{
    return (uint32_t)model->network.flows.count - 1;
}

static struct error *add_flow(struct time_model *model, uint32_t from, uint32_t to, double guess)
{
    TRY_ALLOC(VEC_PUSH(&model->network.flows, (struct flow){from, to, NONE, guess}));
    return NULL;
}

// A flow that is thought to take a share of `whole`.
static struct error *add_branch(struct time_model *model, uint32_t from, uint32_t to,
                                uint32_t whole, double share)
{
    TRY(add_flow(model, from, to, share * model->network.flows.items[whole].amount));
    return measure(model, last_flow(model), whole, GUESS_WEIGHT * share, GUESS_WEIGHT, 0);
}

// A flow through code that we cannot see, as if that had this cost and no samples. It starts as
// large as the block that it serves: among many samples, it could not grow from a small start.
static struct error *add_unseen(struct time_model *model, uint32_t from, uint32_t to,
                                uint32_t block, double cost)
{
    TRY(add_flow(model, from, to, model->network.flows.items[block].amount));
    return measure(model, last_flow(model), NONE, 0, cost, UNSEEN_DOUBT / cost);
}

static uint32_t new_junction(struct time_model *model)
{
    return model->network.junction_count++;
}

static uint32_t jump_junction(const struct time_model *model, const struct basic_block *block)
{
    uint32_t entered = graph_entered_routine(model->graph, block);
    return entered == NONE ? block->target : model->routines[entered].side_door;
}

static struct error *connect_fork(struct time_model *model, uint32_t index)
{
    const struct basic_block *block = &model->graph->blocks.items[index];
    uint32_t fork = model->network.flows.items[index].to = new_junction(model);
    bool stays = block->target != NONE &&
                 model->graph->blocks.items[block->target].routine == block->routine;
    double taken = !stays ? TAKEN_AWAY : block->target <= index ? TAKEN_BACKWARD : TAKEN_FORWARD;
    TRY(add_branch(model, fork, jump_junction(model, block), index, taken));
    model->taken_flows[index] = last_flow(model);
    return add_branch(model, fork, block->next, index, 1 - taken);
}

static struct error *connect_indirect_call(struct time_model *model, uint32_t index)
{
    uint32_t first = model->visits->first_call[index], end = model->visits->first_call[index + 1];
    if (first == end)
        return NULL;
    uint32_t fork = model->network.flows.items[index].also_to = new_junction(model);
    for (uint32_t i = first; i < end; i++) {
        uint32_t callee = model->visits->calls.items[i].key.callee;
        TRY(add_branch(model, fork, model->graph->routines.items[callee].first_block, index,
                       1.0 / (end - first)));
        model->call_flows[i] = last_flow(model);
    }
    return add_unseen(model, fork, NONE, index, UNLIKELY);
}

static struct error *connect_block(struct time_model *model, uint32_t index)
{
    const struct basic_block *block = &model->graph->blocks.items[index];
    const struct graph_instruction *last = graph_last_step(model->graph, block);
    struct flow *flow = &model->network.flows.items[index];
    model->taken_flows[index] = index;
    switch (last->instruction.kind) {
    case INSTRUCTION_CONDITIONAL_JUMP:
        return connect_fork(model, index);
    case INSTRUCTION_DIRECT_JUMP:
        flow->to = jump_junction(model, block);
        return NULL;
    case INSTRUCTION_INDIRECT_JUMP:
        flow->to = model->routines[block->routine].switchboard;
        return NULL;
    case INSTRUCTION_CALL:
        flow->also_to = block->target;
        return last->target ? NULL : connect_indirect_call(model, index);
    default:
        return NULL;
    }
}

// A block that nothing leads to is a case of a switch whose table we could not read, or else a
// landing pad. Without a table, any target of a jump may be a case too.
static struct error *connect_case(struct time_model *model, uint32_t index)
{
    const struct basic_block *block = &model->graph->blocks.items[index];
    const struct routine *routine = &model->graph->routines.items[block->routine];
    if (block->switcher != NONE)
        return add_unseen(model, model->routines[block->switcher].switchboard, index, index,
                          LIKELY);
    if (!routine->jumps_indirectly)
        return block->has_predecessor ? NULL : add_unseen(model, NONE, index, index, UNLIKELY);
    uint32_t switchboard = model->routines[block->routine].switchboard;
    if (!block->has_predecessor)
        return add_unseen(model, switchboard, index, index, LIKELY);
    bool may_be_case =
        !routine->has_table && model->graph->steps.items[block->first_step].is_target;
    return may_be_case ? add_unseen(model, switchboard, index, index, UNLIKELY) : NULL;
}

// Samples beneath the callee tell less than its own, as they depend more on what it was asked to
// do.
static double entry_evidence(const struct seen_call *call)
{
    return (double)call->own + sqrt((double)(call->inclusive - call->own));
}

static struct error *connect_routine(struct time_model *model, uint32_t index)
{
    const struct routine *routine = &model->graph->routines.items[index];
    struct routine_state *state = &model->routines[index];
    uint32_t entry = routine->first_block;
    if (entry == routine->end_block)
        return NULL;
    // An indirect jump may also be a tail call.
    if (routine->jumps_indirectly)
        TRY(add_unseen(model, state->switchboard, NONE, entry,
                       routine->has_table ? UNLIKELY : FREE));
    bool has_callers = routine->is_called || state->seen_called;
    bool expected = !routine->is_jumped_to && (!has_callers || state->entered_unseen);
    TRY(add_unseen(model, NONE, state->side_door, entry, expected ? LIKELY : VERY_UNLIKELY));
    state->outside_calls = last_flow(model);
    TRY(add_unseen(model, state->side_door, entry, entry, FREE));
    state->side_entries = last_flow(model);
    return NULL;
}

static struct error *measure_entries(struct time_model *model, uint32_t flow, uint32_t callee,
                                     double evidence)
{
    double all = model->routines[callee].seen_entries;
    if (all == 0)
        return NULL;
    return measure(model, flow, model->graph->routines.items[callee].first_block, evidence, all,
                   SHARE_DOUBT);
}

static struct error *measure_calls(struct time_model *model)
{
    const struct graph *graph = model->graph;
    const struct visits *visits = model->visits;
    for (size_t i = 0; i < visits->calls.count; i++) {
        const struct seen_call *call = &visits->calls.items[i];
        uint32_t flow = call->key.site == NONE ? model->routines[call->key.callee].side_entries
                                               : model->call_flows[i];
        TRY(measure_entries(model, flow, call->key.callee, entry_evidence(call)));
    }
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        const struct basic_block *block = &graph->blocks.items[i];
        uint32_t callee = graph_entered_routine(graph, block);
        if (callee != NONE && graph_ends_in_call(graph, block) &&
            visits->first_call[i] == visits->first_call[i + 1])
            TRY(measure_entries(model, i, callee, 0));
    }
    for (uint32_t i = 0; i < graph->routines.count; i++)
        if (!model->routines[i].entered_unseen)
            TRY(measure_entries(model, model->routines[i].side_entries, i, 0));
    return NULL;
}

static void survey_routines(struct time_model *model)
{
    const struct graph *graph = model->graph;
    for (uint32_t i = 0; i < graph->routines.count; i++) {
        const struct routine *routine = &graph->routines.items[i];
        if (routine->first_block < routine->end_block)
            model->routines[i].side_door = new_junction(model);
        if (routine->jumps_indirectly)
            model->routines[i].switchboard = new_junction(model);
    }
    for (size_t i = 0; i < model->visits->calls.count; i++) {
        const struct seen_call *call = &model->visits->calls.items[i];
        struct routine_state *callee = &model->routines[call->key.callee];
        callee->seen_entries += entry_evidence(call);
        callee->seen_called |= call->key.site != NONE;
        callee->entered_unseen |= call->key.site == NONE;
        model->call_flows[i] = call->key.site; // connect_indirect_call() knows better.
    }
}

static struct error *state_network(struct time_model *model)
{
    const struct graph *graph = model->graph;
    TRY_ALLOC(model->routines && model->taken_flows && model->call_flows);
    model->network.junction_count = (uint32_t)graph->blocks.count;
    survey_routines(model);
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        TRY(add_flow(model, i, graph->blocks.items[i].next, 0));
        TRY(measure_block(model, i));
    }
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        TRY(connect_block(model, i));
        TRY(connect_case(model, i));
    }
    for (uint32_t i = 0; i < graph->routines.count; i++)
        TRY(connect_routine(model, i));
    return measure_calls(model);
}

static void read_off(const struct time_model *model)
{
    struct graph *graph = model->graph;
    const struct flow *flows = model->network.flows.items;
    for (size_t i = 0; i < graph->blocks.count; i++) {
        struct basic_block *block = &graph->blocks.items[i];
        block->count = flows[i].amount;
        block->taken = fmin(flows[model->taken_flows[i]].amount / block->count, 1);
        graph->routines.items[block->routine].outside_calls =
            flows[model->routines[block->routine].outside_calls].amount;
    }
    for (size_t i = 0; i < model->visits->calls.count; i++)
        if (model->call_flows[i] != NONE)
            model->visits->calls.items[i].count = flows[model->call_flows[i]].amount;
}

struct error *model_estimate(struct graph *graph, struct visits *visits)
{
    struct time_model model = {
        graph, visits, .routines = calloc(graph->routines.count + 1, sizeof(struct routine_state)),
        .taken_flows = calloc(graph->blocks.count + 1, sizeof(uint32_t)),
        .call_flows = calloc(visits->calls.count + 1, sizeof(uint32_t))};
    struct error *error = state_network(&model);
    if (!error)
        error = network_solve(&model.network);
    if (!error)
        read_off(&model);
    network_deinit(&model.network);
    free(model.routines);
    free(model.taken_flows);
    free(model.call_flows);
    return error;
}
