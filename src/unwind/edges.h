// Branch entries as places in one binary's code.
#pragma once

#include "trace/trace.h"
#include "unwind/loaded_code.h"

struct edge {
    place from, to; // EXTERNAL if outside the code; they need not be at instructions.
};

struct edge_list {
    const struct edge *items; // Newest first.
    size_t count;
};

// An entry that the hardware left blank comes from NOWHERE.
void edges_of(struct loaded_code loaded, const struct branch *branches, size_t count,
              struct edge *edges);

// The frames are a leaf and return addresses. Their places are padded to a multiple of four, with a
// value that depends on nothing else.
void places_of_frames(struct loaded_code loaded, const uint64_t *frames, size_t count,
                      bool may_be_signed, place *places);
