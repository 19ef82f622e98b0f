// What csprof does in the place of a compiler: it notes the command, adds the recipe's flags, and
// runs the compiler.
#pragma once

#include "base/error.h"

// `words` is what follows WRAPPER_NAME. If nothing is left to do afterwards, the compiler replaces
// this process. Otherwise `*wait_status` is the compiler's.
MUST_CHECK struct error *wrapper_run(char **words, int *wait_status);
