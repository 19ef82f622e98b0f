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
// the two parts is padded with zeros, for the digest.
struct placed_sample {
    uint32_t frame_count, edge_count;
    uint32_t stack_use;
};

typedef VEC(place) place_list;

static inline size_t padded_places(size_t count)
{
    return roundup(count, PLACES_IN_PAIR);
}

static inline size_t placed_length(struct placed_sample sample)
{
    return padded_places(sample.frame_count) + padded_places((size_t)sample.edge_count * 2);
}

// Returns where the edges go.
static inline struct edge *place_frames(struct placed_sample placed, const struct sample *sample,
                                        struct loaded_code loaded, bool may_be_signed,
                                        place *places)
{
    size_t padded = padded_places(placed.frame_count);
    if (!padded)
        return (struct edge *)places;
    memset(places + padded - PLACES_IN_PAIR, 0, PLACES_IN_PAIR * sizeof *places);
    places[0] = loaded_place(loaded, sample->frames[0]);
    for (uint32_t i = 1; i < placed.frame_count; i++)
        places[i] = loaded_return_place(loaded, sample->frames[i], may_be_signed);
    return (struct edge *)(places + padded);
}
