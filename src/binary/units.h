// The source files that a binary was compiled from.
#pragma once

#include "binary/binary.h"

// Appends the path of each unit's main file, by the debug information, and a NUL after each.
void binary_unit_paths(const struct binary *binary, struct buffer *out);
