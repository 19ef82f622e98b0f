// Memory for things that die together. A zeroed arena is empty. One thread uses it at a time.
#pragma once

#include "base/error.h"

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left, allocated;
};

// Zeroed memory for `count` items, aligned to 8 bytes. NULL only if memory ran out.
void *arena_alloc(struct arena *arena, size_t count, size_t item_size);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_size);

// A NUL-terminated copy of `length` bytes.
char *arena_string(struct arena *arena, const char *text, size_t length);

PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);

// Makes `arena` the owner of all that `other` holds, and leaves `other` empty.
void arena_absorb(struct arena *arena, struct arena *other);

void arena_deinit(struct arena *arena);
