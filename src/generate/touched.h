// The functions that the samples touched. Only these are decoded.
#pragma once

#include "binary/binary.h"
#include "generate/sites.h"
#include "profile/profile.h"

enum { ENTRY_PROBE = 1 }; // The index of the probe in a function's first block.

static inline const struct probe_record *record_caller(const struct probe_record *record)
{
    return (const struct probe_record *)record->scope.caller;
}

static inline const struct probe_record *record_root(const struct probe_record *record)
{
    while (record->scope.caller)
        record = record_caller(record);
    return record;
}

struct touched {
    bool wants_all_records;                 // Set it before decoding.
    bool restores_calls;                    // Likewise; see restored_calls.h.
    VEC(const struct function *) functions; // In the binary's order.
    VEC(const struct probe *) probes;       // All of theirs, by address, once indexed.
    VEC(struct probe *) restored;           // For each function, the probes that are ours, or NULL.
    // For each block of 2^block_bits bytes from the first probe on, and one more: the probes before
    // it. There is about one block for each probe.
    VEC(uint32_t) probes_before_block;
    uint64_t first_address;
    unsigned block_bits;
};

// The functions that hold the start of a range, an end of a branch, or a call of a context.
MUST_CHECK struct error *touched_by_sites(struct touched *touched, struct binary *binary,
                                          const struct sites *sites);

// The functions that a context or an inlinee of the profile is named after.
MUST_CHECK struct error *touched_by_profile(struct touched *touched, struct binary *binary,
                                            const struct profile *profile);

// Decodes the functions' probes, and their source positions if `with_positions`, on all threads.
MUST_CHECK struct error *touched_decode(struct touched *touched, struct binary *binary,
                                        bool with_positions, unsigned threads);

// The index in `probes` of the first at or after `address`.
size_t touched_probe_from(const struct touched *touched, uint64_t address);

// The first call probe at `address`, or NULL.
const struct probe *touched_call_probe(const struct touched *touched, uint64_t address);

void touched_deinit(struct touched *touched);
