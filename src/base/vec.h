// Typed growable arrays on the heap. A zeroed one is empty. The macros evaluate `vec` more than
// once, and those that can allocate give false when memory runs out.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

// The static analyzer cannot tell by itself that an array with room has storage, and deep in a
// chain of calls it would not look into a function that said so.
#define VEC_HAS_ROOM(vec, total)                                         \
    ((vec)->capacity && !(vec)->items ? (__builtin_unreachable(), false) \
                                      : (total) <= (vec)->capacity)

// Makes room for `total` items in all.
#define VEC_RESERVE(vec, total)  \
    (VEC_HAS_ROOM(vec, total) || \
     vec_grow((void *)&(vec)->items, &(vec)->capacity, (total), sizeof *(vec)->items))

// The item is variadic so that it may be a compound literal.
#define VEC_PUSH(vec, ...) \
    (VEC_RESERVE(vec, (vec)->count + 1) && ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))

// Sets the count; new items are zeroed.
#define VEC_RESIZE(vec, total)  \
    (VEC_RESERVE(vec, total) && \
     (vec_set_count((void *)(vec)->items, &(vec)->count, (total), sizeof *(vec)->items), true))

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])

#define VEC_SORT(vec, compare) \
    sort_items((void *)(vec)->items, (vec)->count, sizeof *(vec)->items, compare)

#define VEC_FREE(vec) \
    (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

bool vec_grow(void *items_pointer, size_t *capacity, size_t total, size_t item_size);
void vec_set_count(void *items, size_t *count, size_t total, size_t item_size);

// qsort() that accepts an empty array with no storage. Not stable: `compare` must break all ties.
void sort_items(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));
