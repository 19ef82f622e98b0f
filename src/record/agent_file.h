// The agent is a shared library that csprof carries inside itself, so it works wherever it is
// moved.
#pragma once

#include "base/error.h"

#include <limits.h>

// False where it cannot be built.
bool agent_file_exists(void);

// Puts the agent in a cache folder, or if there is none among the temporary files. It stays,
// because a recorded server may start programs long after csprof has gone.
MUST_CHECK struct error *agent_file_install(char path[PATH_MAX]);
