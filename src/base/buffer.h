// Bytes being built up in memory. When memory runs out, `failed` is set and stays set, so a writer
// appends freely and checks once. A zeroed buffer is empty.
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>
#include <string.h>

struct buffer {
    char *items;
    size_t count, capacity;
    bool failed;
};

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!VEC_RESERVE(buffer, buffer->count + size)) {
        buffer->failed = true;
    } else if (size && buffer->items) {
        memcpy(buffer->items + buffer->count, bytes, size);
        buffer->count += size;
    }
}

static inline void buffer_char(struct buffer *buffer, char c)
{
    buffer_append(buffer, &c, 1);
}

static inline void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_append(buffer, &value, sizeof value);
}

void buffer_uleb128(struct buffer *buffer, uint64_t value);
void buffer_decimal(struct buffer *buffer, uint64_t value);
void buffer_hex(struct buffer *buffer, const uint8_t *bytes, size_t size);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

// As one word of a shell's command.
void buffer_shell_word(struct buffer *buffer, const char *word);

// The contents as a C string that lasts until the next change; empty if the buffer has failed.
const char *buffer_string(struct buffer *buffer);

void buffer_deinit(struct buffer *buffer);
