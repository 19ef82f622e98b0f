#include "base/arena.h"

#include "base/numbers.h"
#include "base/pages.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 4 << 10, LARGEST_BLOCK = 8 << 20 };

// Under AddressSanitizer a poisoned gap follows each allocation, so that overruns are seen.
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { GAP = 16 };
#else
enum { GAP = 0 };
#endif

struct arena_block {
    struct arena_block *next;
    char bytes[];
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = calloc(1, sizeof *block + size);
    if (!block)
        return NULL;
    prefer_huge_pages(block->bytes, size);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->allocated += size;
    return block->bytes;
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX)
        return NULL;
    size_t padded = roundup(MAX(size, 1), ALIGNMENT) + GAP;
    if (padded > arena->left) {
        size_t block_size = MIN(MAX(arena->allocated, SMALLEST_BLOCK), LARGEST_BLOCK);
        if (padded > block_size / 4) // Its own block, so that the current one stays in use.
            return add_block(arena, size);
        char *bytes = add_block(arena, block_size);
        if (!bytes)
            return NULL;
        ASAN_POISON_MEMORY_REGION(bytes, block_size);
        arena->next = bytes;
        arena->left = block_size;
    }
    char *bytes = arena->next;
    arena->next += padded;
    arena->left -= padded;
    ASAN_UNPOISON_MEMORY_REGION(bytes, size);
    return bytes;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t item_size)
{
    void *copy = arena_alloc(arena, count, item_size);
    if (copy && count)
        memcpy(copy, items, count * item_size);
    return copy;
}

char *arena_string(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = arena_string(arena, text, (size_t)length);
    free(text);
    return copy;
}

void arena_absorb(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &other->blocks;
    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    arena->allocated += other->allocated;
    // Or the next few bytes could take a huge page of their own: a tenth of a small job's memory.
    if (other->left > arena->left) {
        arena->next = other->next;
        arena->left = other->left;
    }
    *other = (struct arena){0};
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
