// What a command is: a table of flags, its help, and a function. The parser, the help, the manual
// pages and the shell completions all read these tables.
//
//     static struct sort_options options = {.depth = 1}; // What is here is the default.
//
//     static const struct flag flags[] = {
//         {"output", "o", FLAG_INTO(&options.output), .value_name = "FILE", .common = true,
//          .help = "Where to write; - is standard output"},
//         {"depth", FLAG_INTO(&options.depth), .help = "Frames to keep (default 1)"},
//         {"order", FLAG_CHOICE_INTO(&options.order, orders), .help = "How to sort"},
//         THREADS_FLAG(&options.threads),
//         {0},
//     };
//
//     const struct command sort_command = {.name = "sort", .flags = flags, .run = run, ...};
//
// A line in commands.def registers it.
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "base/warnings.h"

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
    void *destination; // The last use of a flag wins.
    bool *given;       // If not NULL, set when the flag is used, whatever its value.
    const char *help;  // One sentence without a full stop. It states the default.
    const char *value_name;
    const struct choice *choices; // Ended by {0}.
    int constant;
    bool common;          // Shown by --help, and not just by --help-all.
    bool comma_separated; // For a list: a,b is two items.
};

// The kind follows from the type of the destination.
#define FLAG_INTO(pointer)                                    \
    .destination = (pointer), .kind = _Generic((pointer),     \
                                  bool *: FLAG_BOOL,          \
                                  int32_t *: FLAG_INT32,      \
                                  uint32_t *: FLAG_UINT32,    \
                                  uint64_t *: FLAG_UINT64,    \
                                  double *: FLAG_DOUBLE,      \
                                  const char **: FLAG_STRING, \
                                  struct string_list *: FLAG_LIST)

#define FLAG_CHOICE_INTO(pointer, table) \
    .destination = (pointer), .kind = FLAG_CHOICE, .choices = (table)

#define FLAG_SETS(pointer, value) \
    .destination = (pointer), .kind = FLAG_CONSTANT, .constant = (value)

#define THREADS_FLAG(pointer)  \
    {"threads",                \
     "j",                      \
     .destination = (pointer), \
     .kind = FLAG_THREADS,     \
     .common = true,           \
     .help = "Threads to use (default: the CPUs that csprof may run on)"}

// One run of a command.
struct invocation {
    struct string_list arguments; // The words that are not flags, with a NULL after the last.
    struct warnings warnings;     // Printed when the command returns.
    int exit_status;              // Used if the command returns no error; an error exits with 1.
};

struct command {
    const char *name;
    const char *summary;     // One line without a full stop.
    const char *usage;       // What follows "csprof NAME".
    const char *description; // Paragraphs, which the help wraps. May be NULL.
    const char *example;     // Whole command lines, separated by newlines.
    const struct flag *flags;
    bool runs_program; // The first argument ends the flags, as the rest belong to that program.
    bool is_link;      // It is run through a link of its name, and not as "csprof NAME".
    struct error *(*run)(struct invocation *invocation);
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

// Every command, in the order of the help, and then NULL.
extern const struct command *const commands[];

// What goes before the command's name on a command line.
static inline const char *command_prefix(const struct command *command)
{
    return command->is_link ? "" : "csprof ";
}

// Prints the warnings so far and forgets them, for a command that ends with a summary.
void print_warnings(struct warnings *warnings);
