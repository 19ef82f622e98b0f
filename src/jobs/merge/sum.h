// Reading the inputs of a merge and adding them up.
#pragma once

#include "jobs/merge/matching.h"
#include "jobs/merge/merge.h"
#include "profile/combine.h"

// `renaming` and `matching` may be NULL. The caller destroys `*sum`, also after a failure.
MUST_CHECK struct error *sum_inputs(const struct merge_inputs *inputs,
                                    const struct merge_options *options,
                                    const struct renaming *renaming, struct matching *matching,
                                    struct warnings *warnings, struct profile **sum);

// Fails unless both profiles are by lines or by probes, and have the same layout. `verb` is what
// cannot be done with them.
MUST_CHECK struct error *check_same_kind(const struct profile *a, const char *a_path,
                                         const struct profile *b, const char *b_path,
                                         const char *verb);
