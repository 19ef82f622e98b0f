#include "base/vec.h"

#include "base/numbers.h"

#include <string.h>

enum { FIRST_CAPACITY = 8 };

bool vec_grow(void *items_pointer, size_t *capacity, size_t total, size_t item_size)
{
    size_t wanted = MAX(MAX(total, *capacity * 2), FIRST_CAPACITY);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, wanted, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}

void vec_set_count(void *items, size_t *count, size_t total, size_t item_size)
{
    if (total > *count)
        memset((char *)items + *count * item_size, 0, (total - *count) * item_size);
    *count = total;
}

void sort_items(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
