// The lists that merging reads from text files, beside that of its inputs.
#pragma once

#include "profile/combine.h"

// Reads lines of "OLD NEW". `names` comes to own the new names.
MUST_CHECK struct error *read_renaming(const char *path, struct renaming *renaming,
                                       struct names *names);

// Adds each line to the profile's symbol list.
MUST_CHECK struct error *read_symbol_list(const char *path, struct profile *profile);
