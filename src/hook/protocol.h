// hook/ is the library that puts csprof in front of every compiler of a build, however that is
// named. It is preloaded into each process of the build, and where one would run a compiler, it
// runs
//
//     csprof-compiler COMPILER'S_FILE COMPILER'S_NAME ARGUMENT...
//
// The build goes on seeing its own compiler, so no path of ours ends up in its files.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The file to run in the compiler's place. Without this variable, the hook does nothing.
#define HOOK_VARIABLE "CSPROF_WRAPPER"

#define WRAPPER_NAME "csprof-compiler"

// What follows `start` in `text`; NULL if it starts otherwise.
static inline const char *text_after(const char *text, const char *start)
{
    for (; *start; start++, text++)
        if (*text != *start)
            return NULL;
    return text;
}

// As in /usr/bin/x86_64-linux-gnu-g++-12.
static inline bool is_named_as_compiler(const char *path)
{
    static const char names[][8] = {"cc", "c++", "gcc", "g++", "clang", "clang++", "rustc"};
    for (; *path; path++) {
        for (size_t i = 0; (*path == '/' || *path == '-') && i < sizeof names / sizeof *names;
             i++) {
            const char *rest = text_after(path + 1, names[i]);
            while (rest && (*rest == '-' || *rest == '.' || (*rest >= '0' && *rest <= '9')))
                rest++;
            if (rest && !*rest)
                return true;
        }
    }
    return false;
}
