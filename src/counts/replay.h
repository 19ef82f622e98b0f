// The rules of virtual unwinding. A sample has the call stack of one moment, and the branches that
// led to it. Undoing those, newest first, gives the stack at each earlier moment:
//
//     stack before    entry                   range, under that stack    stack after
//     [main:3]        foo:2 -> foo:7, jump    none for the newest        [main:3]
//     [main:3]        bar:9 -> foo:1, return  foo:1 to foo:2             [main:3, foo:0]
//     [main:3, foo:0] foo:0 -> bar:0, call    bar:0 to bar:9             [main:3]
//
// A branch is counted under the stack after it was undone.
#pragma once

#include "counts/stacks.h"
#include "counts/view.h"
#include "trace/trace.h"

// All that undoing an entry depends on, besides the entry.
struct replay_state {
    stack_id stack;
    place
        resumed; // The source of the entry undone last, where this entry's range ends, or NOWHERE.
};

struct edge {
    place from, to; // EXTERNAL if outside the code; they need not be at instructions.
};

// An entry that the hardware left blank comes from NOWHERE.
static inline struct edge edge_of(struct view view, const struct branch *branch)
{
    place from = view_place(view, branch->from), to = view_place(view, branch->to);
    return (struct edge){branch->from | branch->to ? from : NOWHERE, to};
}

// What undoing one entry counts.
struct replayed {
    struct replay_state next;
    struct edge branch; // With EXTERNAL for an end that is at no instruction.
    bool has_range;     // From `branch.to` to the old state's `resumed`.
    enum range_fate range_fate;
    bool unmatched_call, unmatched_return;
};

// With `stacks` NULL, the stack stays empty.
MUST_CHECK struct error *replay_entry(struct code code, struct stacks *stacks,
                                      struct replay_state state, struct edge edge,
                                      struct replayed *out);
