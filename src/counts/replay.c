#include "counts/replay.h"

static void undo_call(const struct stacks *stacks, struct replayed *out)
{
    if (stacks_top_is(stacks, out->next.stack, out->branch.from))
        out->next.stack = stacks_link(stacks, out->next.stack).rest;
    else
        out->unmatched_call = out->next.stack != EMPTY_STACK && out->branch.from != EXTERNAL;
}

// A jump changes no stack, even a tail call: the function that made it left no frame.
static struct error *undo_branch(struct code code, struct stacks *stacks, struct replayed *out)
{
    place from = out->branch.from, to = out->branch.to;
    enum instruction_kind kind = code_kind(code, from);
    if (kind == INSTRUCTION_CALL) {
        undo_call(stacks, out);
    } else if (kind == INSTRUCTION_RETURN) {
        place call = to == EXTERNAL ? EXTERNAL : code_call_before(code, to);
        out->unmatched_return = call == NOWHERE;
        return stacks_push(stacks, &out->next.stack, call);
    } else if (from == EXTERNAL) {
        // External code is not decoded, so only where it lands tells a return from a callback.
        place call = code_call_before(code, to);
        if (call != NOWHERE)
            return stacks_push(stacks, &out->next.stack, call);
        undo_call(stacks, out);
    }
    return NULL;
}

struct error *replay_entry(struct code code, struct stacks *stacks, struct replay_state state,
                           struct edge edge, struct replayed *out)
{
    struct edge branch = {code_instruction(code, edge.from), code_instruction(code, edge.to)};
    *out = (struct replayed){.next = state, .branch = branch};
    if (edge.from == NOWHERE && state.resumed != NOWHERE)
        out->next.resumed = EXTERNAL; // A branch is missing here, so no range may span the gap.
    if (branch.from == EXTERNAL && branch.to == EXTERNAL)
        return NULL; // As if it were not there: its neighbours become adjacent.

    out->next.resumed = branch.from;
    out->has_range =
        state.resumed != NOWHERE && (state.resumed != EXTERNAL || branch.to != EXTERNAL);
    if (out->has_range)
        out->range_fate = code_range_fate(code, branch.to, state.resumed);
    if (!stacks)
        return NULL;
    if (out->range_fate != RANGE_USED)
        out->next.stack = LOST_STACK;
    return out->next.stack == LOST_STACK ? NULL : undo_branch(code, stacks, out);
}
