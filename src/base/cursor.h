// The bounds-checked reader of every binary input. A read past the end gives zero and sets
// `overrun`, which stays set, so a parser reads a whole record and checks once before it uses any
// value. `pos` stays on the read that failed, for the message.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "inputs are read as little-endian");

// A view of memory that something else owns.
struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    const uint8_t *data;
    size_t size, pos;
    bool overrun;
};

static inline struct cursor cursor_at(struct bytes bytes, uint64_t pos)
{
    bool outside = pos > bytes.size;
    return (struct cursor){bytes.data, bytes.size, outside ? bytes.size : pos, outside};
}

static inline size_t cursor_left(const struct cursor *c)
{
    return c->overrun ? 0 : c->size - c->pos;
}

static ALWAYS_INLINE bool cursor_skip(struct cursor *c, uint64_t size)
{
    if (c->overrun || size > c->size - c->pos) {
        c->overrun = true;
        return false;
    }
    c->pos += size;
    return true;
}

static inline struct bytes cursor_bytes(struct cursor *c, uint64_t size)
{
    if (!cursor_skip(c, size) || !c->data)
        return (struct bytes){0};
    return (struct bytes){c->data + c->pos - size, size};
}

// A little-endian number of 1 to 8 bytes.
static ALWAYS_INLINE uint64_t cursor_uint(struct cursor *c, size_t size)
{
    uint64_t value = 0;
    if (cursor_skip(c, size))
        memcpy(&value, c->data + c->pos - size, size);
    return value;
}

static ALWAYS_INLINE uint8_t cursor_u8(struct cursor *c)
{
    return (uint8_t)cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
    return (uint16_t)cursor_uint(c, 2);
}

static ALWAYS_INLINE uint32_t cursor_u32(struct cursor *c)
{
    return (uint32_t)cursor_uint(c, 4);
}

static ALWAYS_INLINE uint64_t cursor_u64(struct cursor *c)
{
    return cursor_uint(c, 8);
}

// Reads the groups of a LEB128 number and sets `*bits` to how many bits they held. A number of
// more than ten bytes counts as an overrun.
static inline uint64_t cursor_leb128_groups(struct cursor *c, unsigned *bits)
{
    uint64_t value = 0;
    for (*bits = 0; *bits < 64;) {
        uint8_t byte = cursor_u8(c);
        value |= (uint64_t)(byte & 0x7f) << *bits;
        *bits += 7;
        if (byte < 0x80)
            return value;
    }
    c->overrun = true;
    return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *c)
{
    unsigned bits;
    return cursor_leb128_groups(c, &bits);
}

static inline int64_t cursor_sleb128(struct cursor *c)
{
    unsigned bits;
    uint64_t value = cursor_leb128_groups(c, &bits);
    if (bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

// The bytes before the next NUL, which is skipped too.
static inline struct bytes cursor_string(struct cursor *c)
{
    const uint8_t *end = cursor_left(c) ? memchr(c->data + c->pos, 0, cursor_left(c)) : NULL;
    if (!end) {
        c->overrun = true;
        return (struct bytes){0};
    }
    struct bytes text = cursor_bytes(c, (size_t)(end - c->data) - c->pos);
    c->pos++;
    return text;
}
