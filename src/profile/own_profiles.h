// Giving a profile of its own to each function that the compiler might otherwise leave without
// counts. Nobody knows yet whether the next build has LTO, so such an inlinee stays
// nested for a compiler that can inline it, and is copied to the top level for one that cannot:
//
//     main:70:1                main:70:1                 work:55:15
//      2: work:55       ->      2: work:55                1: 15
//       1: 15                    1: 15                    2: 40
//       2: 40                    2: 40
//                                !Attributes: 4
//
// The attribute keeps the compiler from adding the inlinee to the copy, and out of the summary.
#pragma once

#include "profile/call_reach.h"

// Does nothing to flat contexts, which the compiler merges by itself, or if there are copies
// already. After a failure the profile is fit only to be destroyed.
MUST_CHECK struct error *profile_add_own_profiles(struct profile *profile,
                                                  const struct reach_map *reaches);
