// Which compiler a file is. It is asked once, and the answer is kept in a folder.
#pragma once

#include "base/arena.h"
#include "compiler/compiler.h"

MUST_CHECK struct error *identify_compiler(const char *file, const char *folder,
                                           struct arena *arena, struct compiler *out);
