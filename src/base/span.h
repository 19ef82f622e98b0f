// Pieces of text that are not NUL-terminated.
#pragma once

#include "base/cursor.h"

#include <strings.h>

#define NOT_FOUND SIZE_MAX

static inline struct bytes span_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static inline struct bytes span_first(struct bytes text, size_t size)
{
    return (struct bytes){text.data, size};
}

static inline struct bytes span_from(struct bytes text, size_t start)
{
    return (struct bytes){text.data + start, text.size - start};
}

static inline bool span_starts_with(struct bytes text, const char *start)
{
    return text.size >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

// Equal but for letter case.
static inline bool span_is_like(struct bytes text, const char *other)
{
    return text.size == strlen(other) && !strncasecmp((const char *)text.data, other, text.size);
}

// Removes `start` from the front, if it is there.
static inline bool span_take(struct bytes *text, const char *start)
{
    bool found = span_starts_with(*text, start);
    if (found)
        *text = span_from(*text, strlen(start));
    return found;
}

// Removes the spaces at the front, and counts them.
static inline size_t span_take_spaces(struct bytes *text)
{
    size_t count = 0;
    while (count < text->size && text->data[count] == ' ')
        count++;
    *text = span_from(*text, count);
    return count;
}

// Removes a decimal number from the front. False if there is none, or it needs more than 64 bits.
static inline bool span_take_number(struct bytes *text, uint64_t *number)
{
    size_t size = 0;
    uint64_t value = 0;
    for (; size < text->size && (uint8_t)(text->data[size] - '0') < 10; size++) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text->data[size] - '0', &value))
            return false;
    }
    *number = value;
    if (size)
        *text = span_from(*text, size);
    return size;
}

// Whether all of `text` is a decimal number.
static inline bool span_number(struct bytes text, uint64_t *number)
{
    return span_take_number(&text, number) && !text.size;
}

static inline size_t span_offset_of(struct bytes text, const void *found)
{
    return found ? (size_t)((const uint8_t *)found - text.data) : NOT_FOUND;
}

static inline size_t span_find(struct bytes text, char c)
{
    return span_offset_of(text, memchr(text.data, c, text.size));
}

static inline size_t span_find_last(struct bytes text, char c)
{
    return span_offset_of(text, memrchr(text.data, c, text.size));
}

// Removes ":NUMBER" from the end.
static inline bool span_take_last_number(struct bytes *text, uint64_t *number)
{
    size_t colon = span_find_last(*text, ':');
    if (colon == NOT_FOUND || !span_number(span_from(*text, colon + 1), number))
        return false;
    text->size = colon;
    return true;
}

static inline size_t span_find_text(struct bytes text, const char *part)
{
    return span_offset_of(text, memmem(text.data, text.size, part, strlen(part)));
}

static inline bool span_contains(struct bytes text, const char *part)
{
    return span_find_text(text, part) != NOT_FOUND;
}
