// Promotion: a context that will not be inlined runs as its function's own copy, so it moves to the
// top level with all below it, and merges with what is there.
//
//     [main:3 @ foo], [main:3 @ foo:1 @ bar]   become   [foo], [foo:1 @ bar]
#pragma once

#include "base/map.h"
#include "profile/walk.h"

// The values of a context's `mark` while the pre-inliner runs.
enum context_fate {
    FATE_OPEN,
    FATE_INLINED,
    FATE_MERGED, // Its samples were added to another node's.
    FATE_MOVED,  // Its samples are now those of a node that had none.
};

// A source node whose children are being merged into those of its destination.
struct promotion_frame {
    struct context *from, *to;
    size_t first_step, next_step;
};

// From the address of a node whose samples have moved to the node that took them.
DEFINE_MAP(move_map, uintptr_t, struct context *)

// Zero it, but for the first two fields.
struct promoter {
    struct profile *profile;
    bool precise;
    enum walk_order order; // In which the current promotion takes children.
    struct move_map moves;
    VEC(struct promotion_frame) frames;
    VEC(struct walk_step) steps;
};

// The node that now has the samples that `context` had at the start.
struct context *holder_of_samples(const struct promoter *promoter, struct context *context);

// Promotes such a node, unless it has been inlined or merged, or is at the top level. False if
// memory ran out.
bool promote(struct promoter *promoter, struct context *context);

void promoter_deinit(struct promoter *promoter);
