#include "wrap/bolt.h"

#include "base/path_search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OLDEST_BOLT = 18, NEWEST_BOLT = 40 };

bool find_bolt_tool(const char *name, char path[PATH_MAX])
{
    bool found = find_program(name, path);
    for (int version = NEWEST_BOLT; !found && version >= OLDEST_BOLT; version--) {
        char versioned[NAME_MAX];
        snprintf(versioned, sizeof versioned, "%s-%d", name, version);
        found = find_program(versioned, path);
    }
    return found;
}

bool find_strip_for_bolt(char path[PATH_MAX])
{
    char real[PATH_MAX];
    return find_bolt_tool("llvm-bolt", path) && realpath(path, real) &&
           snprintf(path, PATH_MAX, "%.*sllvm-strip", (int)(basename(real) - real), real) <
               PATH_MAX &&
           !access(path, X_OK);
}
