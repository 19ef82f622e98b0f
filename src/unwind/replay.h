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

#include "unwind/edges.h"
#include "unwind/stacks.h"

enum stack_change { STACK_KEPT, STACK_POPPED, STACK_PUSHED, STACK_LOST };

// What undoing an entry means on any stack.
struct move {
    uint64_t count;     // How often it was made, once the journal has summed that.
    struct edge branch; // With EXTERNAL for an end that is at no instruction.
    place resumed;      // For the next entry.
    place pushed;       // The call that it returned to; NOWHERE if there is none.
    uint8_t change;     // An enum stack_change.
    bool has_range;     // From `branch.to` to where the key had resumed.
    uint8_t range_fate;
    uint8_t doubt; // About one of its addresses, or DOUBT_COUNT.
};

// A sample without branches has one entry, from its address to NOWHERE. `resumed` is the source of
// the entry that was undone last, where this one's range ends; or NOWHERE.
struct move_key {
    struct edge edge;
    uint64_t resumed;
};

struct move replay_move(struct code code, struct move_key key);

// Changes the stack as the move says.
MUST_CHECK struct error *replay_on_stack(const struct move *move, struct stacks *stacks,
                                         stack_id *stack);
