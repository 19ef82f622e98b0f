#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

void prefer_huge_pages(void *block, size_t size)
{
    if (!block || size < HUGE_PAGE)
        return;
    // All of its pages, as advice for a part would split the mapping and make realloc() copy.
    size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - before, before + size, MADV_HUGEPAGE);
}
