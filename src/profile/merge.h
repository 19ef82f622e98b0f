// Adding samples to samples, within a profile or from another one. Call profile_settle() before
// reading what was added to.
#pragma once

#include "profile/walk.h"

// How to add. `profile` owns the destination, and `weight` multiplies the source's counts.
struct addition {
    struct profile *profile;
    uint64_t weight;
    const struct name *const *names; // By the ids of the source's names; NULL if they are our own.
    bool nested;                     // A node that is left out takes its children with it.
    enum walk_order order;           // Matters only if `names` makes two names one.

    size_t conflicts;                  // Nodes left out, as their checksum was not the first one's.
    const struct name *first_conflict; // The least of their names.
};

// Adds the body counts of `from` to `to`, without their call targets. False if memory ran out.
bool add_body(struct addition *addition, struct context *to, const struct context *from);

// Adds all counts, whatever the checksums.
bool add_counts(struct addition *addition, struct context *to, const struct context *from);

// As add_counts(), but counts a conflict instead if `to` has another checksum. A node that had no
// samples takes the attributes of `from`.
bool add_samples(struct addition *addition, struct context *to, const struct context *from);

// add_samples() for `from` and all below it. The two trees must not overlap.
MUST_CHECK struct error *add_tree(struct addition *addition, struct context *to,
                                  const struct context *from);

// Adds a nested context, which is not in that profile, to the top-level profile of its function.
MUST_CHECK struct error *copy_into_base(struct profile *profile, const struct context *context);

// The same for a context that has left its parent, and may itself become that profile.
MUST_CHECK struct error *move_into_base(struct profile *profile, struct context *context);
