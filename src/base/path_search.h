// Finding programs in the directories of PATH, by the rules of execvp().
#pragma once

#include <limits.h>
#include <stdbool.h>

struct path_search {
    const char *rest;    // The entries not yet tried; NULL after the last.
    unsigned long tried; // How many were.
};

struct path_search path_search_begin(void);

// Goes on to the next directory that has an executable file of that name. False if none has.
bool path_search_next(struct path_search *search, const char *name, char path[PATH_MAX]);

// The file that execvp() would run. A name with a slash is not searched for; if that file cannot be
// run, errno says why.
bool find_program(const char *name, char path[PATH_MAX]);
