// Typed sorting, for hot paths where qsort() is mostly overhead. It is quickest on what
// they mostly have: short arrays, and long ones that are nearly in order.
#pragma once

#include "base/numbers.h"
#include "base/vec.h"

#include <string.h>

enum { INSERTION_RUN = 32 };

// Defines `name`(items, count), for a comparison function as qsort() takes. It is stable unless
// memory runs out.
#define DEFINE_SORT(name, type, compare)                                                      \
    static void name##_run(type items[], size_t count)                                        \
    {                                                                                         \
        for (size_t next = 1; next < count; next++) {                                         \
            type item = items[next];                                                          \
            size_t at = next;                                                                 \
            for (; at && compare(&item, &items[at - 1]) < 0; at--)                            \
                items[at] = items[at - 1];                                                    \
            items[at] = item;                                                                 \
        }                                                                                     \
    }                                                                                         \
    /* From the end, so that only the second run, which is never the longer, needs a copy. */ \
    static void name##_merge(type items[], size_t first, size_t second, type spare[])         \
    {                                                                                         \
        if (compare(&items[first - 1], &items[first]) <= 0)                                   \
            return;                                                                           \
        memcpy(spare, items + first, second * sizeof(type));                                  \
        while (second) {                                                                      \
            size_t last = first + second - 1;                                                 \
            bool from_first = first && compare(&items[first - 1], &spare[second - 1]) > 0;    \
            items[last] = from_first ? items[--first] : spare[--second];                      \
        }                                                                                     \
    }                                                                                         \
    static void name(type items[], size_t count)                                              \
    {                                                                                         \
        for (size_t at = 0; at < count; at += INSERTION_RUN)                                  \
            name##_run(items + at, MIN(count - at, INSERTION_RUN));                           \
        if (count <= INSERTION_RUN)                                                           \
            return;                                                                           \
        void *spare = malloc(count / 2 * sizeof(type));                                       \
        if (!spare)                                                                           \
            sort_items(items, count, sizeof(type), compare);                                  \
        for (size_t run = INSERTION_RUN; spare && run < count; run *= 2)                      \
            for (size_t at = 0; at + run < count; at += 2 * run)                              \
                name##_merge(items + at, run, MIN(count - at - run, run), spare);             \
        free(spare);                                                                          \
    }
