// Which compiler made a binary.
#pragma once

#include "binary/binary.h"
#include "compiler/compiler.h"

// That of the unit which describes the range; unknown if none does.
struct compiler binary_range_compiler(const struct function_range *range);

// The compiler of most of the code that has debug information. Without any, .comment tells.
struct compiler binary_compiler(const struct binary *binary);
