// The units in which the hardware handles memory.
#pragma once

#include "base/numbers.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE_SIZE = 2 << 20 };

// Saves page faults and misses of the TLB in a large table that is used in full. It is a hint, and
// covers only the huge pages that lie wholly inside.
static inline void prefer_huge_pages(void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (memory && size >= skipped + HUGE_PAGE_SIZE)
        madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
                MADV_HUGEPAGE);
}
