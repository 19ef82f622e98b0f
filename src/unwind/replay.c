#include "unwind/replay.h"

// A jump changes no stack, even a tail call: the function that made it left no frame. External
// code is not decoded, so only where it lands tells its return from a callback.
static void classify_branch(struct code code, struct move *move)
{
    place from = move->branch.from, to = move->branch.to;
    enum instruction_kind kind = code_kind(code, from);
    if (kind == INSTRUCTION_CALL) {
        move->change = STACK_POPPED;
    } else if (kind == INSTRUCTION_RETURN || from == EXTERNAL) {
        move->pushed = to == EXTERNAL ? EXTERNAL : code_call_before(code, to);
        move->change = from == EXTERNAL && move->pushed == NOWHERE ? STACK_POPPED : STACK_PUSHED;
    }
}

static struct move work_out(struct code code, place resumed, struct edge edge)
{
    struct edge branch = {code_instruction(code, edge.from), code_instruction(code, edge.to)};
    struct move move = {.branch = branch, .resumed = resumed, .doubt = DOUBT_COUNT};
    enum doubt doubt;
    if (code_doubts_place(code, edge.from, &doubt) || code_doubts_place(code, edge.to, &doubt))
        move.doubt = (uint8_t)doubt;
    if (edge.from == NOWHERE && resumed != NOWHERE)
        move.resumed = EXTERNAL; // A branch is missing here, so no range may span the gap.
    if (branch.from == EXTERNAL && branch.to == EXTERNAL)
        return move; // As if it were not there: its neighbours become adjacent.

    move.resumed = branch.from;
    move.has_range = resumed != NOWHERE && (resumed != EXTERNAL || branch.to != EXTERNAL);
    if (move.has_range)
        move.range_fate = (uint8_t)code_range_fate(code, branch.to, resumed);
    if (move.range_fate == RANGE_USED)
        classify_branch(code, &move);
    else
        move.change = STACK_LOST;
    return move;
}

struct move replay_move(struct code code, struct move_key key)
{
    return key.edge.to == NOWHERE ? (struct move){.resumed = key.edge.from}
                                  : work_out(code, (place)key.resumed, key.edge);
}

struct error *replay_on_stack(const struct move *move, struct stacks *stacks, stack_id *stack)
{
    if (*stack == LOST_STACK || move->change == STACK_LOST)
        *stack = LOST_STACK;
    else if (move->change == STACK_PUSHED)
        return stacks_push(stacks, stack, move->pushed);
    else if (move->change == STACK_POPPED && stacks_top_is(stacks, *stack, move->branch.from))
        *stack = stacks_link(stacks, *stack).rest;
    return NULL;
}
