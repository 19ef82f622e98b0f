// The compilers that read our profiles: how to recognize each, and the flags and format it needs.
#pragma once

#include <stdbool.h>

enum compiler_family { COMPILER_UNKNOWN, COMPILER_CLANG, COMPILER_GCC, COMPILER_RUSTC };

struct compiler {
    enum compiler_family family;
    unsigned major, minor;
};

// Who wrote a unit's DW_AT_producer, or a string of .comment. Assemblers and linkers are unknown.
struct compiler compiler_from_producer(const char *producer);

// Who printed this for --version.
struct compiler compiler_from_banner(const char *banner);

// "Clang", "GCC" or "rustc"; NULL if it is unknown.
const char *compiler_name(enum compiler_family family);

// What tells its releases apart: rustc's are all 1.N.
static inline bool compiler_is_same_release(struct compiler a, struct compiler b)
{
    return a.family == b.family && a.major == b.major &&
           (a.family != COMPILER_RUSTC || a.minor == b.minor);
}

// Flags are separated by spaces.
struct compiler_recipe {
    struct compiler since;
    const char *probe_flags; // For both builds, to profile by probes; empty if it has none.
    const char *line_flags;  // Likewise, by lines.
    const char *use_flag;    // For the second build, followed by "=FILE".
    unsigned gcov_version;   // Of GCC's format; 0 if it reads LLVM's formats.
    const char *path_flag;   // With "=FOLDER=.", keeps that path out of names; empty if none does.
};

// NULL if the family is unknown.
const struct compiler_recipe *compiler_recipe(struct compiler compiler);
