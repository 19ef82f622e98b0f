// The agent is a shared library that csprof carries inside itself, so it works wherever it is
// moved.
#pragma once

#include "base/error.h"

#include <limits.h>

// False where it cannot be built.
bool agent_file_exists(void);

// As embedded_library_install().
MUST_CHECK struct error *agent_file_install(char path[PATH_MAX]);
