// BOLT, which lays out a program anew after it is linked.
#pragma once

#include <limits.h>
#include <stdbool.h>

// Finds "llvm-bolt" or "perf2bolt" on PATH, under that name or with a version after it.
bool find_bolt_tool(const char *name, char path[PATH_MAX]);

// For llvm-bolt.
#define BOLT_FLAGS \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"
