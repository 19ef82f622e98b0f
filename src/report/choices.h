// The pre-inliner's choices, carried back to the whole call tree that it made them on.
#pragma once

#include "profile/profile.h"

// `tree` has flat contexts, and `refined` is the nested profile that was made of them. Marks each
// context that was chosen. A call that became an inlinee leaves its caller's total, as it did in
// `refined`, so that both give a function the same count. `refined` loses the counts that it holds
// twice.
MUST_CHECK struct error *mark_choices(struct profile *tree, struct profile *refined);
