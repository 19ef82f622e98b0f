// A shared library that csprof carries inside itself, for other programs to load.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#include <limits.h>

struct embedded_library {
    const char *name;        // For its file.
    const char *description; // For messages.
    struct bytes image;
};

// Puts it in a cache folder, or if there is none among the temporary files. It stays, because a
// server that has loaded it may start programs long after csprof has gone.
MUST_CHECK struct error *embedded_library_install(const struct embedded_library *library,
                                                  char path[PATH_MAX]);
