// What Clang packs into a DWARF discriminator. It is one of:
//
//     flow-sensitive   a plain number; the binary as a whole says so
//     a call's probe   bits 0-2 set; the index in bits 3-18, or if bit 28 is set, in bits 3-15
//                      with a base discriminator in bits 16-18
//     components       from the low end: the base discriminator, then the duplication factor
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool discriminator_holds_probe(uint32_t raw)
{
    return (raw & 7) == 7 && raw > 7;
}

static inline uint32_t discriminator_probe_index(uint32_t raw)
{
    return raw >> 3 & (raw >> 28 & 1 ? 0x1fff : 0xffff);
}

// Takes the lowest component off `*bits`. It is 1, 7 or 14 bits wide.
static inline uint32_t discriminator_take_component(uint32_t *bits)
{
    uint32_t raw = *bits;
    if (raw & 1) {
        *bits >>= 1;
        return 0;
    }
    bool wide = raw >> 6 & 1;
    *bits >>= wide ? 14 : 7;
    return (raw >> 1 & 0x1f) | (wide ? (raw >> 7 & 0x7f) << 5 : 0);
}

static inline uint32_t discriminator_base(uint32_t raw, bool flow_sensitive)
{
    if (flow_sensitive)
        return raw;
    if (discriminator_holds_probe(raw))
        return raw >> 28 & 1 ? raw >> 16 & 7 : discriminator_probe_index(raw);
    return discriminator_take_component(&raw);
}

// How many copies unrolling or vectorizing made of the instruction's line.
static inline uint32_t discriminator_duplication(uint32_t raw, bool flow_sensitive)
{
    if (flow_sensitive || discriminator_holds_probe(raw))
        return 1;
    discriminator_take_component(&raw);
    uint32_t factor = discriminator_take_component(&raw);
    return factor ? factor : 1;
}
