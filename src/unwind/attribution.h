// From contexts of addresses to contexts of source frames, with no recursion. Ranges are cut where
// their inlining changes.
#pragma once

#include "binary/binary.h"
#include "counts/counts.h"
#include "counts/rules.h"

struct source_job {
    struct binary *binary;
    const struct counting_rules *rules;
    const struct counts *by_addresses; // It is fastest if they are sorted.
    unsigned threads;
};

// Adds the counts to `out`, and to `*uncounted` the ranges that a caller without a position left
// with no context.
MUST_CHECK struct error *attribute_to_source(const struct source_job *job, struct counts *out,
                                             uint64_t *uncounted);
