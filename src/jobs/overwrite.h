// Keeps an output from replacing the file that it is made from.
#pragma once

#include "base/error.h"

// Fails if both paths lead to one regular file. Either may be "-" or NULL.
MUST_CHECK struct error *check_not_overwritten(const char *input, const char *output);
