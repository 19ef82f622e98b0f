// The units in which the hardware handles memory.
#pragma once

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE_SIZE = 2 << 20 };

// The last member of a struct that each thread has one of, so that no two write to one cache line.
#define THREADS_APART char threads_apart[CACHE_LINE]

// Saves page faults and misses of the TLB in a large table that is used in full. It is a hint, and
// covers only the huge pages that lie wholly inside.
static inline void prefer_huge_pages(void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (memory && size >= skipped + HUGE_PAGE_SIZE)
        madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
                MADV_HUGEPAGE);
}

// Gives back the whole pages inside memory that is still allocated, but never read again.
static inline void discard_pages(const void *memory, size_t size)
{
    size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)memory % page;
    if (size >= skipped + page)
        madvise((char *)memory + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

// calloc() for a table that is read before it is written. A fresh page that is read is first mapped
// as the shared page of zeros, and replacing that interrupts every core: five times the cost.
static inline void *zeroed_table(size_t count, size_t item_size)
{
    void *table = reallocarray(NULL, MAX(count, 1), item_size);
    if (table) {
        prefer_huge_pages(table, count * item_size);
        explicit_bzero(table, count * item_size); // The compiler would turn memset() into calloc().
    }
    return table;
}
