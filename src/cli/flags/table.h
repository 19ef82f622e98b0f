// A table of flags: their names, their help, and where in a struct of settings each value goes.
// Before its table, a file defines FLAG_SETTINGS as the type of that struct.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct string_list {
    const char **items;
    size_t count, capacity;
};

enum flag_kind {
    FLAG_BOOL,     // bool: --flag, --flag=0, --flag=false.
    FLAG_INT32,    // Numbers are decimal, or start with 0x, 0b, 0o or 0.
    FLAG_UINT32,   //
    FLAG_UINT64,   //
    FLAG_DOUBLE,   //
    FLAG_STRING,   // const char *, which lasts as long as the command runs.
    FLAG_LIST,     // struct string_list: each use adds an item. It is freed after the command.
    FLAG_CHOICE,   // An enum, set by one of the names in `choices`.
    FLAG_CONSTANT, // An enum, set to `constant`. The flag takes no value.
    FLAG_THREADS,  // unsigned, 1 to MAX_THREADS; the usable CPUs if it is 0 or not given.
};

struct choice {
    const char *name;
    int value;
    const char *help; // NULL keeps the choice out of the help.
};

struct flag {
    const char *name;  // Without dashes. NULL ends a table.
    const char *alias; // Another name, or NULL.
    enum flag_kind kind;
    size_t offset;            // Of the value in the settings. The last use of a flag wins.
    size_t given_offset;      // Of a bool that is set when the flag is used, if `notes_use`.
    const char *help;         // One sentence without a full stop. The help adds the default.
    const char *default_text; // Words for a default that is no plain value, or NULL.
    const char *value_name;
    const struct choice *choices; // Ended by {0}.
    int constant;
    bool notes_use;
    bool ignored;         // Its value is checked, and stored nowhere. Not for lists.
    bool common;          // Shown by --help, and not just by --help-all.
    bool comma_separated; // For a list: a,b is two items.
};

// clang-format off
#define FLAG_MEMBER(member) (&((FLAG_SETTINGS *)NULL)->member)

// The kind follows from the member's type.
#define FLAG_INTO(member)                                                                          \
    .offset = offsetof(FLAG_SETTINGS, member),                                                     \
    .kind = _Generic(FLAG_MEMBER(member),                                                          \
                     bool *: FLAG_BOOL,                                                            \
                     int32_t *: FLAG_INT32,                                                        \
                     uint32_t *: FLAG_UINT32,                                                      \
                     uint64_t *: FLAG_UINT64,                                                      \
                     double *: FLAG_DOUBLE,                                                        \
                     const char **: FLAG_STRING,                                                   \
                     struct string_list *: FLAG_LIST)

// An enum is compatible with one of these two types.
#define FLAG_INTO_ENUM(member, as)                                                                 \
    .offset = offsetof(FLAG_SETTINGS, member),                                                     \
    .kind = _Generic(FLAG_MEMBER(member), int *: (as), unsigned *: (as))

#define FLAG_CHOICE_INTO(member, table) FLAG_INTO_ENUM(member, FLAG_CHOICE), .choices = (table)
#define FLAG_SETS(member, value) FLAG_INTO_ENUM(member, FLAG_CONSTANT), .constant = (value)

#define FLAG_GIVEN(member)                                                                         \
    .given_offset = offsetof(FLAG_SETTINGS, member),                                               \
    .notes_use = _Generic(FLAG_MEMBER(member), bool *: true)

#define FLAG_THREADS_INTO(member)                                                                  \
    .offset = offsetof(FLAG_SETTINGS, member),                                                     \
    .kind = _Generic(FLAG_MEMBER(member), unsigned *: FLAG_THREADS)

#define THREADS_FLAG(member)                                                                       \
    {"threads", "j", FLAG_THREADS_INTO(member), .common = true, .help = "Threads to use",          \
     .default_text = "the CPUs that csprof may run on"}

#define FLAG_IGNORED(as) .kind = (as), .ignored = true

// Flags that llvm-profdata takes with a sample profile and does nothing with, so scripts have them.
#define UNUSED_HELP "Accepted for llvm-profdata's sake; no effect"
#define UNUSED_SWITCH(name) {name, FLAG_IGNORED(FLAG_BOOL), .help = UNUSED_HELP}
#define UNUSED_VALUE(name) {name, FLAG_IGNORED(FLAG_STRING), .help = UNUSED_HELP}
// clang-format on
