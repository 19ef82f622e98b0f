// The manual pages, made from the commands' tables and printed on standard output.
#pragma once

#include "cli/command.h"

// `command` is NULL for the page of the program as a whole.
void print_manual_page(const struct command *command);
