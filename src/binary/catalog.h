// What a binary says of its functions beyond their code, to compare a profile with.
#pragma once

#include "binary/binary.h"

// A function's probe descriptor. One is left even if all of its code was optimized away.
struct described_probes {
    struct bytes name;
    uint64_t checksum;
};

size_t binary_descriptor_count(const struct binary *binary);
struct described_probes binary_descriptor(const struct binary *binary, size_t index);

// The function symbols at the start of a range, by `index` from 0; NULL after the last.
const char *binary_range_symbol(const struct binary *binary, const struct function_range *range,
                                size_t index);

// Stands for the translation unit of a range. NULL if it has no debug information.
const void *binary_range_unit(const struct function_range *range);

// The copies of functions that were compiled, and that the linker discarded or folded.
size_t binary_discarded_count(const struct binary *binary);
const char *binary_discarded_name(const struct binary *binary, size_t index); // May be NULL.

// Whether a scope of a span was inlined from another unit, as only link-time optimization does.
bool binary_scope_is_imported(const struct scope *scope);

// Whether the symbol table has a trace of link-time optimization.
bool binary_has_lto_symbols(const struct binary *binary);
