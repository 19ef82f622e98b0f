// Adding one whole profile to another.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// New names by the GUIDs of old ones, so that they also apply to a profile with MD5 names.
DEFINE_MAP(renaming, uint64_t, const struct name *)

struct combination {
    uint64_t weight;
    const struct renaming *renaming; // May be NULL.

    size_t conflicts; // Out: profiles and inlinees left out, as their checksum was not the first's.
    const struct name *first_conflict; // Out: the least of their names, which the sum owns.
};

// Adds the samples, marks and symbol list of `part` to `sum`, which has the same layout. If `part`
// has MD5 names, `sum` must have them too.
MUST_CHECK struct error *profile_combine(struct profile *sum, const struct profile *part,
                                         struct combination *how);

// Replaces `*profile` with one that has MD5 names, unless it has them already.
MUST_CHECK struct error *profile_hash_names(struct profile **profile);
