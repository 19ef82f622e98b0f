// The callers of the code at hand, as a stack of source frames, and their node in the profile.
//
// The node is that of the frames without their recursion. No repeat can include a frame that occurs
// only once, so such a frame's node stays the same whatever is pushed above it, and a search starts
// from the highest one whose node is known.
#pragma once

#include "generate/generator.h"

enum { FRAME_BUCKETS = 1 << 11 };

struct path_frame {
    struct frame frame;
    struct context *node; // Of its function, or NULL if that is not known.
    uint32_t bucket;
};

// Zeroed, it is empty.
struct call_path {
    VEC(struct path_frame) frames;
    size_t first; // The frames below this one have been cut off.
    uint32_t frames_in_bucket[FRAME_BUCKETS];
    frame_list run;
};

MUST_CHECK struct error *call_path_push(struct call_path *path, struct frame frame);

// Pops all but `count` frames.
void call_path_keep(struct call_path *path, size_t count);

// Finds or adds the node of `function` under the frames, and marks that it has samples.
MUST_CHECK struct error *call_path_node(struct call_path *path, struct generator *generator,
                                        const struct name *function, struct context **out);

void call_path_deinit(struct call_path *path);
