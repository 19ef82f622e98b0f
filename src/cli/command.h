// cli/ turns a command line into a job, and its outcome into messages and an exit status. No other
// folder prints or exits.
//
// What a command is: a table of flags, its help, and a function. The parser, the help, the manual
// pages and the shell completions all read these tables.
//
//     #define FLAG_SETTINGS struct sort_options
//     static const struct sort_options defaults = {.depth = 1};
//
//     static const struct flag flags[] = {
//         {"output", "o", FLAG_INTO(output), .value_name = "FILE", .common = true,
//          .help = "Where to write; - is standard output"},
//         {"depth", FLAG_INTO(depth), .help = "Frames to keep"},
//         {"order", FLAG_CHOICE_INTO(order, orders), .help = "How to sort"},
//         THREADS_FLAG(threads),
//         {0},
//     };
//
//     const struct command sort_command = {.name = "sort", COMMAND_FLAGS(flags, defaults), ...};
//
// A line in commands.def registers it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "base/warnings.h"
#include "cli/flags/table.h"

#include <stdio.h>

enum { EXIT_DOES_NOT_FIT = 3 };

// One run of a command.
struct invocation {
    void *settings;               // A copy of the defaults, which the flags have changed.
    struct string_list arguments; // The words that are not flags, with a NULL after the last.
    struct warnings warnings;     // Printed when the command returns.
    int exit_status;              // Used if the command returns no error.
    int error_status;             // Used after an error; 0 stands for 1.
    int ending_signal;            // If not 0, csprof ends by it, after its messages.
};

struct command {
    const char *name;
    const char *summary;     // One line without a full stop.
    const char *usage;       // What follows "csprof NAME".
    const char *description; // Paragraphs, which the help wraps. May be NULL.
    const char *example;     // Whole command lines, separated by newlines.
    const struct flag *flags;
    const void *defaults; // The settings before any flag. Their lists are empty.
    size_t settings_size;
    bool runs_program; // The first argument ends the flags, as the rest belong to that program.
    bool is_link;      // It is run through a link of its name, and not as "csprof NAME".
    struct error *(*run)(struct invocation *invocation);
};

#define COMMAND_FLAGS(table, initial)         \
    .flags = (table), .defaults = &(initial), \
    .settings_size = _Generic(&(initial), const FLAG_SETTINGS *: sizeof(initial))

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

// One line on standard error, of what a long job is doing.
void print_progress(const char *line);

// Prints what a view has laid out, and leaves the buffer zeroed.
void print_buffer(FILE *stream, struct buffer *text);
