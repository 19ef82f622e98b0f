// Renaming the functions of a merge's inputs to those of a binary.
#pragma once

#include "fit/outline.h"
#include "profile/combine.h"

// A zeroed one has no binary.
struct matching {
    struct binary *binary;
    struct outline outline;
    struct renaming renaming; // For the latest input.
    struct buffer *account;   // Gets a line or more for each input; may be NULL.
};

// Call matching_deinit() whatever the outcome.
MUST_CHECK struct error *matching_init(struct matching *matching, const char *binary_path,
                                       bool for_gcc, const struct binary_options *options);
void matching_deinit(struct matching *matching);

// Sets `matching->renaming` for one input. What `given` renames, which may be NULL, stays so.
MUST_CHECK struct error *matching_rename(struct matching *matching, const struct profile *profile,
                                         const char *path, const struct renaming *given);
