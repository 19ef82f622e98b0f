// Conversions between the layouts of a profile. After a failure it is fit only to be destroyed.
#pragma once

#include "profile/profile.h"

struct nest_options {
    bool merged_bases; // Also count each inlinee in the top-level profile of its function.
    bool precise;      // Keep the other targets of a call site whose count falls to 0.
};

// Flat contexts to nested. A context whose caller has no samples joins the top-level profile of its
// function. Does nothing to a nested profile.
MUST_CHECK struct error *profile_nest(struct profile *profile, const struct nest_options *options);

// Nested to flat contexts: the inverse of profile_nest(). Does nothing to flat contexts.
MUST_CHECK struct error *profile_unnest(struct profile *profile);

// Either layout to one profile for each function, with no inlinees.
MUST_CHECK struct error *profile_flatten(struct profile *profile);

// Takes out of a nested profile's top-level profiles what its inlinees count too.
MUST_CHECK struct error *profile_remove_base_copies(struct profile *profile);

// Forgets what was and should be inlined. Inlinees that are counted twice still say so.
MUST_CHECK struct error *profile_clear_attributes(struct profile *profile);
