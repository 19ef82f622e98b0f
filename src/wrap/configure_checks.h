// Builds try the compiler out to configure themselves, and our flags could change what they find.
#pragma once

#include "wrap/compiler_command.h"

#include <sys/types.h>

// Whether this process, in `folder`, is such a trial. Its ancestors count up to `outermost`.
bool is_configure_check(const struct compiler_command *command, const char *folder,
                        pid_t outermost);
