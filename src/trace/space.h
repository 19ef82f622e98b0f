// Address spaces that never change: mapping a file gives a new one, which shares most of its
// memory with the old. Every state that a process was ever in stays at hand, and a fork is free.
//
// A space is a stack of layers, the newest on top, each a sorted array of regions. Layers merge as
// the digits of a binary counter carry: after 13 mappings there are three, made of 1, 4 and 8. So
// n mappings take n log n memory for all n states, and a look-up searches log n arrays.
#pragma once

#include "base/names.h"
#include "trace/trace.h"

// One mapping, of which later ones may leave only pieces.
struct placement {
    const struct name *file; // The path, a NUL, and the build id.
    uint64_t start, end;
    uint64_t file_base; // A run-time address minus this is the offset in the file.
    struct binding binding;
};

struct region {
    uint64_t start, end;
    const struct placement *placement;
};

// NULL is the empty space.
struct space {
    const struct space *below;
    size_t weight, count; // How many mappings went into this layer, and how many regions are left.
    struct region regions[];
};

// Replaces `*space` by one with `region` on top. False if memory ran out.
bool space_map(const struct space **space, struct region region, struct arena *arena);

// The newest mapping that overlaps [start, end), or NULL.
const struct placement *space_find(const struct space *space, uint64_t start, uint64_t end);

static inline const struct placement *space_at(const struct space *space, uint64_t address)
{
    return space_find(space, address, address + 1);
}

// The same, as a region around `address` in all of which the answer holds. It narrows `within`.
struct region space_around(const struct space *space, uint64_t address, struct region within);

// The address at which byte `offset` of the file at `path` is mapped, or 0.
uint64_t space_address_of(const struct space *space, struct bytes path, uint64_t offset);

struct window_list {
    const struct window *items;
    uint32_t count;
};

// The wanted regions of `upper` laid over `lower`. False if memory ran out.
bool space_windows(const struct space *upper, const struct space *lower, struct arena *arena,
                   struct window_list *out);
