// Joining the parts of one profile that several threads have made.
#pragma once

#include "profile/profile.h"

// What becomes of two body counts at one location. A line's is that of its hottest instruction.
enum graft_rule { GRAFT_SUM, GRAFT_LARGER_BODY };

// Moves all of `part`, whose names must be those of `profile`, into it. A subtree that `profile`
// lacks moves as a whole; where both have a node, their counts add up and their attributes join.
// Afterwards `part` is fit only to be destroyed.
MUST_CHECK struct error *profile_graft(struct profile *profile, struct profile *part,
                                       enum graft_rule rule);
