#include "base/path_search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path_search path_search_begin(void)
{
    const char *entries = getenv("PATH");
    return (struct path_search){.rest = entries ? entries : "/bin:/usr/bin"};
}

bool path_search_next(struct path_search *search, const char *name, char path[PATH_MAX])
{
    while (search->rest) {
        const char *entry = search->rest;
        const char *end = strchrnul(entry, ':');
        int length = (int)(end - entry);
        search->rest = *end ? end + 1 : NULL;
        search->tried++;
        // An empty entry is the current directory.
        int size = snprintf(path, PATH_MAX, "%.*s%s/%s", length, entry, length ? "" : ".", name);
        struct stat file;
        if (size < PATH_MAX && !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
            return true;
    }
    return false;
}

bool find_program(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return !access(name, X_OK) && snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
    struct path_search search = path_search_begin();
    return path_search_next(&search, name, path);
}
