// Joining the parts of one profile that several threads have made.
#pragma once

#include "profile/profile.h"

// Moves all of `part`, whose names must be those of `profile`, into it. A subtree that `profile`
// lacks moves as a whole; where both have a node, their counts add up and their attributes join.
// Afterwards `part` is fit only to be destroyed.
MUST_CHECK struct error *profile_graft(struct profile *profile, struct profile *part);
