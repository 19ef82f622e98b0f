// The two sections that hold pseudo probes.
//
//     .pseudo_probe_desc = descriptor*
//     descriptor         = guid:u64 checksum:u64 name_size:uleb name
//
//     .pseudo_probe      = record*
//     record             = guid:u64 probes:uleb inlinees:uleb probe* (call_site:uleb record)*
//     probe              = index:uleb flags:u8 (delta:sleb | absolute:u64) [discriminator:uleb]
//
// A delta is from the probe before, through inlinees too. A top-level record starts from the symbol
// that has its GUID, or from another that a sentinel names: a probe with index 0 whose `absolute`
// is a GUID. Before Clang 16 there were no sentinels, `absolute` was an address, and deltas ran on
// from one record into the next.
#pragma once

#include "base/location.h"
#include "binary/internal.h"

enum {
    PROBE_KIND_MASK = 0x0f,
    PROBE_NOT_COUNTED = 0x20, // A sentinel, or from an old compiler a probe that lost its block.
    PROBE_HAS_DISCRIMINATOR = 0x40,
    PROBE_HAS_DELTA = 0x80,
};

struct probe_descriptor {
    uint64_t guid, checksum;
    struct bytes name;
};

struct record_header {
    uint64_t guid, probe_count, inlinee_count;
};

struct raw_probe {
    struct location at;
    uint8_t flags;
    uint64_t address; // The delta or the absolute value.
};

static inline struct probe_descriptor read_descriptor(struct cursor *c)
{
    struct probe_descriptor descriptor;
    descriptor.guid = cursor_u64(c);
    descriptor.checksum = cursor_u64(c);
    descriptor.name = cursor_bytes(c, cursor_uleb128(c));
    return descriptor;
}

static inline struct record_header read_record_header(struct cursor *c)
{
    struct record_header header;
    header.guid = cursor_u64(c);
    header.probe_count = cursor_uleb128(c);
    header.inlinee_count = cursor_uleb128(c);
    if (saturating_add(header.probe_count, header.inlinee_count) <= cursor_left(c))
        return header;
    c->overrun = true;
    return (struct record_header){0};
}

// Nearly all probes have a one-byte index and a delta of one byte or two. Reading those from one
// word, with no branch on the delta's size, takes two fifths off the walk of the section.
static inline bool read_usual_probe(struct cursor *c, struct raw_probe *probe)
{
    uint8_t bytes[4];
    if (cursor_left(c) < sizeof bytes)
        return false;
    memcpy(bytes, c->data + c->pos, sizeof bytes);
    unsigned form = bytes[1] & (PROBE_HAS_DELTA | PROBE_HAS_DISCRIMINATOR);
    if ((bytes[0] | (bytes[2] & bytes[3])) > INT8_MAX || form != PROBE_HAS_DELTA)
        return false;
    unsigned is_long = bytes[2] >> 7;
    uint64_t sign = is_long ? 1 << 13 : 1 << 6;
    uint64_t bits = ((bytes[2] & INT8_MAX) | (uint64_t)bytes[3] << 7) & (2 * sign - 1);
    *probe = (struct raw_probe){{bytes[0], 0}, bytes[1], (bits ^ sign) - sign};
    c->pos += 3 + is_long;
    return true;
}

static inline struct raw_probe read_probe(struct cursor *c)
{
    struct raw_probe probe;
    if (read_usual_probe(c, &probe))
        return probe;
    probe.at.offset = (uint32_t)cursor_uleb128(c);
    probe.flags = cursor_u8(c);
    probe.address = probe.flags & PROBE_HAS_DELTA ? (uint64_t)cursor_sleb128(c) : cursor_u64(c);
    probe.at.discriminator =
        probe.flags & PROBE_HAS_DISCRIMINATOR ? (uint32_t)cursor_uleb128(c) : 0;
    return probe;
}

static inline bool is_sentinel(struct raw_probe probe)
{
    return !probe.at.offset &&
           (probe.flags & (PROBE_NOT_COUNTED | PROBE_HAS_DELTA)) == PROBE_NOT_COUNTED;
}

// Far from any code, so that no delta leads back into it.
#define UNKNOWN_SYMBOL ((uint64_t)1 << 63)

static inline uint64_t symbol_address(const struct probe_index *index, uint64_t guid)
{
    const struct guid_map_entry *symbol = guid_map_find(&index->symbols, guid);
    return symbol ? symbol->value : UNKNOWN_SYMBOL;
}

// The running address after `probe`.
static inline uint64_t advance(const struct probe_index *index, uint64_t running,
                               struct raw_probe probe)
{
    if (probe.flags & PROBE_HAS_DELTA)
        return running + probe.address;
    return is_sentinel(probe) ? symbol_address(index, probe.address) : probe.address;
}

static inline struct probe_descriptor descriptor_at(const struct probe_index *index,
                                                    uint64_t offset)
{
    struct cursor c = cursor_at(index->descriptors_section, offset);
    return read_descriptor(&c);
}
