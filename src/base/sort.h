// Typed sorting, for loops that sort very many short arrays, where qsort() is mostly overhead.
#pragma once

#include "base/vec.h"

enum { LONGEST_INSERTION_SORT = 48 };

// Defines `name`(items, count), for a comparison function as qsort() takes.
#define DEFINE_SORT(name, type, compare)                           \
    static void name(type items[], size_t count)                   \
    {                                                              \
        if (count > LONGEST_INSERTION_SORT) {                      \
            sort_items(items, count, sizeof(type), compare);       \
            return;                                                \
        }                                                          \
        for (size_t next = 1; next < count; next++) {              \
            type item = items[next];                               \
            size_t at = next;                                      \
            for (; at && compare(&item, &items[at - 1]) < 0; at--) \
                items[at] = items[at - 1];                         \
            items[at] = item;                                      \
        }                                                          \
    }
