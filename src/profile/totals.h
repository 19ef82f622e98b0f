// Numbers that follow from a profile's other counts.
#pragma once

#include "profile/profile.h"

// A context's total less those of its inlinees.
uint64_t profile_own_samples(const struct profile *profile, const struct context *context);

// How often a flat context was entered: its head count if it has one, and else the count at its
// first location. Never 0 if the total is not.
uint64_t flat_entry_estimate(const struct context *context);

// The same for either layout. A nested profile ignores its head count, and if no body entry comes
// before its first inlinees, it was entered as often as they were.
MUST_CHECK struct error *profile_entry_estimate(const struct profile *profile,
                                                const struct context *context, uint64_t *estimate);

// Gives each inlinee of a nested profile its entry estimate as a head count.
MUST_CHECK struct error *profile_estimate_inlinee_heads(struct profile *profile);

// Sets each total to the sum of the body counts, and of the inlinees' totals if nested.
MUST_CHECK struct error *profile_recompute_totals(struct profile *profile);

// Raises each body count to the sum of its call targets, and leaves the totals. As in llvm-profgen,
// inlinees are passed over unless `precise` is set.
MUST_CHECK struct error *profile_raise_to_target_sums(struct profile *profile, bool precise);
