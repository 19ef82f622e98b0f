// What the symbols that GCC writes say of a function.
#pragma once

#include "binary/binary.h"

// The length of a symbol without the suffixes that GCC adds after it has read the profile.
size_t gcc_original_length(const char *symbol);

// The symbol of the function that starts at `address`, whose name in the debug information is
// `described`. NULL if none fits.
const char *gcc_symbol_at(const struct binary *binary, uint64_t address, const char *described);

// A constructor or destructor has several symbols, which differ in one digit. Inlined code bears
// the unified one, and of the others the base one has the code if they share it.
enum structor_variant { STRUCTOR_BASE = '2', STRUCTOR_UNIFIED = '4' };

// Gives any other function's name back as it is. NULL if memory ran out.
const struct name *gcc_structor_variant(struct binary *binary, const struct name *name,
                                        enum structor_variant variant);
