// Which compiler made a binary.
#pragma once

#include "binary/binary.h"
#include "compiler/compiler.h"

// That of the unit which describes the range; unknown if none does.
struct compiler binary_range_compiler(const struct function_range *range);

// The compiler of most of the code that has debug information. Without any, .comment tells.
struct compiler binary_compiler(const struct binary *binary);

enum profile_use { PROFILE_USE_UNKNOWN, BUILT_WITHOUT_PROFILE, BUILT_WITH_PROFILE };

// Whether any of it was compiled with a sample profile. GCC records its flags, and Clang does with
// -grecord-command-line or -frecord-command-line.
enum profile_use binary_profile_use(const struct binary *binary);
