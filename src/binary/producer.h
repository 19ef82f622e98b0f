// Which compiler made a binary.
#pragma once

#include "binary/binary.h"
#include "compiler/compiler.h"

// That of the unit which describes the range; unknown if none does.
struct compiler binary_range_compiler(const struct function_range *range);

// The compiler of most of the code that has debug information. Without any, .comment tells.
struct compiler binary_compiler(const struct binary *binary);

// The same among the compilers that read GCC's format, or LLVM's, if any made some of it. A library
// that another compiler built may be the larger part.
struct compiler binary_compiler_reading(const struct binary *binary, bool gcc_format);

enum profile_use { PROFILE_USE_UNKNOWN, BUILT_WITHOUT_PROFILE, BUILT_WITH_PROFILE };

// Whether `family` compiled any of it with a sample profile. GCC records its flags, and Clang does
// with -grecord-command-line or -frecord-command-line.
enum profile_use binary_profile_use(const struct binary *binary, enum compiler_family family);
