// A place in a function, as profiles name it.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

struct location {
    uint32_t offset; // Lines from the function's first, or the index of a probe.
    uint32_t discriminator;
};

// One number that sorts as locations do.
static inline uint64_t location_rank(struct location at)
{
    return (uint64_t)at.offset << 32 | at.discriminator;
}

static inline bool location_equal(struct location a, struct location b)
{
    return location_rank(a) == location_rank(b);
}
