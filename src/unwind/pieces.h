// Cutting address ranges where their inline context changes, for contexts made of source frames.
#pragma once

#include "base/map.h"
#include "unwind/edges.h"

struct piece {
    place first, last;
    const struct source_span *span; // Of the first instruction; NULL if it has no position.
};

struct piece_list {
    const struct piece *items;
    size_t count;
};

struct piece_slice {
    uint32_t start, count;
};

DEFINE_MAP(piece_map, struct edge, struct piece_slice)

// The ranges cut so far. Zeroed, it is empty.
struct pieces {
    struct piece_map by_range;
    VEC(struct piece) all;
};

// The pieces of the instructions from `first` to `last`. They last until the next call.
MUST_CHECK struct error *pieces_of(struct pieces *pieces, struct code code, place first, place last,
                                   struct piece_list *out);

void pieces_deinit(struct pieces *pieces);
