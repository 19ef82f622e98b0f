// Standing in for other tools, when the program is run through a link with one of their names.
#pragma once

#include "cli/command.h"

extern const struct command create_gcov_command, create_llvm_prof_command;

// Whether the path's last part is `tool`, or that and a version such as "-22".
bool is_named_as(const char *path, const char *tool);

// Takes llvm-profdata's command line. Returns NULL if it is for csprof to run, and else replaces
// the process with the real tool, or fails.
MUST_CHECK struct error *hand_over_unless_sample(char **argv);
