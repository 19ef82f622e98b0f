// Flags that llvm-profdata takes with a sample profile and does nothing with, so scripts have them.
#pragma once

#include "cli/command.h"

#define UNUSED_HELP "Accepted for llvm-profdata's sake; no effect"
// clang-format off
#define UNUSED_SWITCH(name) {name, FLAG_INTO(&(bool){false}), .help = UNUSED_HELP}
#define UNUSED_VALUE(name) {name, FLAG_INTO(&(const char *){NULL}), .help = UNUSED_HELP}
// clang-format on
