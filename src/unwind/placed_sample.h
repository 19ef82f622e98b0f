// A sample as places in one binary's code. All of the code outside it looks the same, and so does
// every process that runs it, wherever it was loaded.
#pragma once

#include "unwind/digest.h"
#include "unwind/edges.h"

// What is done with a sample's stack.
enum stack_use {
    STACK_IS_JUDGED = 1 << 0,    // A sample with a bad one is dropped, even without contexts.
    STACK_IS_READ = 1 << 1,      // It gives the callers.
    STACK_IS_EXACT = 1 << 2,     // It needs no repair, and raises no doubt.
    STACK_IS_FROM_DUMP = 1 << 3, // It was walked by call-frame information.
    STACK_IS_MENDED = 1 << 4,
};

// Its places lie in a list: the frames that matter, leaf first, and then two for each edge. Each of
// the two parts is padded, for the digest.
struct placed_sample {
    uint32_t frame_count, edge_count;
    uint32_t stack_use;
};

typedef VEC(place) place_list;

static inline size_t padded_places(size_t count)
{
    return roundup(count, PLACES_IN_PAIR);
}
