#include "base/map.h"

#include "base/pages.h"

enum { FIRST_MASK = 15 };

bool map_grow(struct map_index *index, const void *entries, size_t count, size_t key_size,
              size_t entry_size)
{
    if (index->mask == UINT32_MAX)
        return false;
    uint32_t mask = index->mask ? index->mask * 2 + 1 : FIRST_MASK;
    while (mask / 2 <= count && mask != UINT32_MAX)
        mask = mask * 2 + 1;
    uint32_t *slots = zeroed_table((size_t)mask + 1, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = map_hash((const char *)entries + i * entry_size, key_size);
        uint32_t at = hash & mask;
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = (hash & ~mask) | (uint32_t)(i + 1);
    }
    free(index->slots);
    *index = (struct map_index){slots, mask};
    return true;
}
