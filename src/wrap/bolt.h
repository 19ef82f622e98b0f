// BOLT, which lays out a program anew after it is linked.
#pragma once

#include <limits.h>
#include <stdbool.h>

// Finds one of LLVM's tools on PATH, under that name or with a version after it.
bool find_bolt_tool(const char *name, char path[PATH_MAX]);

// The llvm-strip of the same LLVM. Older ones break its programs, as GNU strip does.
bool find_strip_for_bolt(char path[PATH_MAX]);

#define BOLT_STRIP_WARNING                                                                      \
    "BOLT has laid out the programs, and GNU strip, as in install -s, would break them; strip " \
    "them with the llvm-strip of its LLVM"

// For llvm-bolt.
#define BOLT_FLAGS \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"
