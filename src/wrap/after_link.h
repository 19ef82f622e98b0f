// What is done to a program once the compiler has linked it.
#pragma once

#include "base/arena.h"
#include "wrap/compiler_command.h"

struct linked_program {
    const char *path;
    const char *layout;       // BOLT's profile, or NULL.
    enum stripping stripping; // What the command asked for, and we held back.
    const char *meeting;
};

// Sets `*copy` to a copy of it as it was linked, with its symbols.
MUST_CHECK struct error *finish_program(const struct linked_program *program, struct arena *arena,
                                        const char **copy);
