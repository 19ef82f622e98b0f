// The help texts, made from the commands' tables and printed on standard output.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

// The manual pages say these too.
#define PROGRAM_PURPOSE \
    "csprof turns a running program into a sampling profile for Clang, GCC or rustc."
#define PROGRAM_USAGE "COMMAND [FLAGS] [FILES]"
#define PROGRAM_EXAMPLE                               \
    "csprof optimize --train='./app typical-input'\n" \
    "csprof build -- make -j"
#define FLAG_SPELLING                                                                 \
    "A flag takes one dash or two, and its value follows = or a space. A switch is\n" \
    "turned off with =false. @FILE reads more flags from FILE."
#define MORE_HELP "'csprof help COMMAND' describes a command, and 'csprof --version' this build."

void print_overview(void);
void print_command_help(const struct command *command, bool all_flags);

// What goes before this name of a flag.
const char *flag_dashes(const char *name);

// What stands for the flag's value in a synopsis, such as FILE. NULL if it takes none.
const char *flag_value_name(const struct flag *flag);

// The flag's help and then its default, if it has one to tell. It lasts until `text` changes.
const char *flag_description(const struct command *command, const struct flag *flag,
                             struct buffer *text);
