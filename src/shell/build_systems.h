// The commands that build and clean a project, where those are plain to see.
#pragma once

#include "base/arena.h"

// By the files in the current folder. `*out` is NULL if no build system is there, or several
// configured folders are.
MUST_CHECK struct error *usual_build_command(unsigned jobs, struct arena *arena, const char **out);

// By the build tools that `build` runs. `*out` is NULL if it names none that we know.
MUST_CHECK struct error *usual_clean_command(const char *build, struct arena *arena,
                                             const char **out);
