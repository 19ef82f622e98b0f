// A binary's instructions as text, in the layout of llvm-profgen --show-disassembly-only.
#pragma once

#include "base/output.h"
#include "binary/binary.h"

struct listing_options {
    bool probes;
    bool source_locations;
    bool canonical_names;
    const char *const *functions; // List only the symbols of these names; all if there are none.
    size_t function_count;
};

MUST_CHECK struct error *binary_write_listing(struct binary *binary,
                                              const struct listing_options *options,
                                              struct output *out);

// The same for a binary that is not open yet.
MUST_CHECK struct error *write_disassembly(const char *path, const struct binary_options *opening,
                                           const struct listing_options *options,
                                           struct output *out);
