// Bisection in arrays that are sorted by a 64-bit field.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// How many of the items have `field` at or below `key`. The last of them is the one to look at.
#define COUNT_UP_TO(items, count, field, key) \
    count_up_to((items), (count), sizeof *(items), offsetof(__typeof__(*(items)), field), (key))

static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
                                 size_t field_offset, uint64_t key)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        uint64_t value;
        memcpy(&value, (const char *)items + (low + half) * item_size + field_offset, sizeof value);
        low = value <= key ? low + count - half : low;
        count = half;
    }
    return low;
}
