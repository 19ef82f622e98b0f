// The names by which LLVM's compilers look up a function's top-level profile.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// How much of a function's name they use: all before its first dot, so that `work.avx2.0` and
// `work.resume` both get the profile of `work`. A name with .__uniq.N loses only the suffixes of
// parts. A dotted Rust name is taken whole.
size_t lookup_length(const char *name);

// In Rust's legacy mangling, ".." stands for "::". Many functions share what comes before it, so no
// profile can reach just one of them.
bool is_dotted_rust_name(const char *name);

// Whether it has the suffix that -funique-internal-linkage-names gives to a static function.
bool is_unique_name(const char *name);

// Whether the optimizer made this function out of another, after it had applied the profile.
bool is_part_name(const char *name);

// Whether every translation unit has its own function of this name, whose samples then fit none.
bool is_ambiguous_name(const char *name);
