// The wanted mappings of all processes together, for samples that do not name their process.
//
// Every copy of a file holds at once, so copies that run side by side at different addresses all
// count. A recording of a build starts one compiler after another, so the oldest are forgotten.
#pragma once

#include "trace/space.h"

enum { POOL_COPIES = 64 }; // At least this many of each file's newest mappings hold.

// A zeroed pool is empty.
struct pool {
    const struct space *space;
    VEC(struct region) regions; // Oldest first.
    size_t after_pruning;       // Their number when some were last forgotten.
};

// False if memory ran out. `file_count` is above the id of every file so far.
bool pool_add(struct pool *pool, struct region region, size_t file_count, struct arena *arena);

void pool_deinit(struct pool *pool);
