// From ranges, which overlap, to how often each instruction ran: the sum of the ranges over it.
//
//     ranges      10-30: 5     20-40: 2
//     stretches   10-19: 5     20-30: 7     31-40: 2
#pragma once

#include "binary/binary.h"
#include "counts/counts.h"

// The instructions that start from `first` to `last` ran `count` times each.
struct stretch {
    uint64_t first, last, count;
};

struct boundary {
    uint64_t address, count;
    bool opens;
};

// Zeroed, it is empty.
struct coverage {
    VEC(struct boundary) boundaries;
    VEC(struct stretch) stretches;
};

MUST_CHECK struct error *coverage_add(struct coverage *coverage, struct stretch range);
MUST_CHECK struct error *coverage_add_ranges(struct coverage *coverage, struct count_list ranges);

// Replaces `stretches` with the sum of what was added since the last call, in address order.
// Whatever a range covered is in a stretch, even if its count is 0.
MUST_CHECK struct error *coverage_sum(struct coverage *coverage);

void coverage_deinit(struct coverage *coverage);

// Instructions in a row that have one source position.
struct source_run {
    const struct source_span *span; // NULL after the last run.
    uint64_t instructions, bytes;
};

// Takes the next run off the front of `rest`, skipping instructions that have no position.
MUST_CHECK struct error *stretch_next_run(struct binary *binary, struct stretch *rest,
                                          struct source_run *run);

// The same where only the span's scope matters.
MUST_CHECK struct error *stretch_next_scope(struct binary *binary, struct stretch *rest,
                                            struct source_run *run);
