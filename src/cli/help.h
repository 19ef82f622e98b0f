// The help texts, made from the commands' tables and printed on standard output.
#pragma once

#include "cli/command.h"

void print_overview(void);
void print_command_help(const struct command *command, bool all_flags);

// What stands for the flag's value in a synopsis, such as FILE. NULL if it takes none.
const char *flag_value_name(const struct flag *flag);
