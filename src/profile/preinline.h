// The pre-inliner makes the compiler's inlining decisions ahead of time, with the whole program and
// its real code sizes in view.
#pragma once

#include "profile/refine.h"

// Marks the flat contexts that should be inlined, and promotes all others to the top level. Sets
// `*thresholds` to those of the profile as it was, and `*dropped_samples` to what promotion lost.
MUST_CHECK struct error *profile_preinline(struct profile *profile,
                                           const struct refine_options *options,
                                           struct thresholds *thresholds,
                                           const struct code_facts *code,
                                           uint64_t *dropped_samples);
