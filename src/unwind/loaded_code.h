// Where a binary's code lay in memory when a sample was taken.
#pragma once

#include "unwind/code.h"

struct loaded_code {
    uint64_t start, size; // Run-time addresses; all of them are within the code.
    place first;          // The place at `start`.
};

static inline place loaded_place(struct loaded_code loaded, uint64_t address)
{
    uint64_t offset = address - loaded.start;
    return offset < loaded.size ? loaded.first + (place)offset : EXTERNAL;
}

// On AArch64, the bits of a return address above the 48th may hold its signature.
static inline place loaded_return_place(struct loaded_code loaded, uint64_t address,
                                        bool may_be_signed)
{
    uint64_t offset = (address - loaded.start) & (may_be_signed ? UINT64_MAX >> 16 : UINT64_MAX);
    return loaded_place(loaded, loaded.start + offset);
}

// The part of the code that `size` bytes at `start` hold, if loaded `bias` above its own address.
static inline struct loaded_code loaded_code_of(const struct binary_info *info, uint64_t start,
                                                uint64_t size, uint64_t bias)
{
    uint64_t linked = start - bias;
    uint64_t low = MAX(linked, info->code_start);
    uint64_t high = MIN(saturating_add(linked, size), info->code_end);
    return (struct loaded_code){low + bias, high > low ? high - low : 0,
                                (place)(low - info->code_start)};
}
