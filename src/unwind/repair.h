// Making a sampled stack agree with the sample's branches, which are exact where stacks are not.
// A walk of frame pointers misses the caller of a function whose frame is not linked: in a prolog,
// an epilog, or frameless or shrink-wrapped code. And with skid, the stack is of a later moment.
//
// The calls among the branches that have not returned are certainly the top of the true stack. The
// function that made the oldest of them is the anchor. The repair finds the anchor's place in the
// sampled stack, and keeps what is under it:
//
//     open calls        f:2 g:5        the anchor is f
//     sampled stack     main:1 f:2 g:7 h:3, in k
//     repaired          main:1 f:2 g:5
#pragma once

#include "unwind/call_sites.h"
#include "unwind/moves.h"

enum repair_outcome {
    REPAIR_NOT_NEEDED,
    REPAIR_MISSING_CALLER, // Put back.
    REPAIR_SKID,           // Undone.
    REPAIR_CALLERS_LOST,   // Only the open calls are known.
};

struct repair {
    struct code code;
    struct stacks *stacks;
    bool misses_no_caller; // The stack was walked by call-frame information, so only skid is left.
    struct call_sites sites;
    VEC(place) open_calls;   // Innermost first.
    VEC(place) closed_calls; // Those whose return has been undone, but not yet the call itself.
};

// `*stack` is the callers of the sample's leaf, and becomes those of `newest`, which is its
// newest branch's target.
MUST_CHECK struct error *repair_stack(struct repair *repair, place leaf, place newest,
                                      const changing_steps *changes, stack_id *stack,
                                      enum repair_outcome *outcome);

// The same for a sample without branches, where only the code can show a missing caller.
MUST_CHECK struct error *repair_plain_stack(struct repair *repair, place leaf, stack_id *stack,
                                            enum repair_outcome *outcome);

void repair_deinit(struct repair *repair);
