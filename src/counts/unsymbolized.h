// Counts as the text that llvm-profgen calls an unsymbolized profile. For each context:
//
//     [main:3 @ foo:2.1 @ bar]      or with probes [0x9c0 @ 0x898]; absent without contexts
//       1                           the number of ranges
//       7a0-7b4:12
//       1                           the number of branches
//       7b4->7a0:11
//
// Addresses are hexadecimal, less `base`.
#pragma once

#include "counts/counts.h"

MUST_CHECK struct error *unsymbolized_write(struct counts *counts, uint64_t base, const char *path);

// Fills empty counts. With `by_addresses`, contexts must be those of a binary with probes.
MUST_CHECK struct error *unsymbolized_read(const char *path, uint64_t base, bool by_addresses,
                                           struct counts *counts);
