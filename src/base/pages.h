// Huge pages for large blocks of memory. Each spares 512 page faults, and misses of the TLB.
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

// Asks for them for a block from malloc(), if it is large enough to hold one. It is only a wish.
void prefer_huge_pages(void *block, size_t size);
