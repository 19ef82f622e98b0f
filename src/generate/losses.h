// The counts of a finished profile that the compiler may not get, and would from a precise one.
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

enum loss_cause {
    LOSS_OTHER_FILE, // Nested under a caller in another file.
    LOSS_INDIRECT,   // Nested at an indirect call that mostly goes elsewhere.
    LOSS_RECURSION,  // Nested under their own function, or dropped by the pre-inliner.
    LOSS_NAME,       // Under a name that the compiler does not look up.
    LOSS_HASH,       // Of static functions, whose names the compiler hashes without .__uniq.N.
    LOSS_CALLERS,    // In a context that was cut at a call with no probe.
    LOSS_CAUSE_COUNT,
};

struct losses {
    uint64_t samples; // All that the profile has.
    uint64_t lost[LOSS_CAUSE_COUNT];
};

// Adds to `losses`. It decodes nothing, and passes once over the profile.
MUST_CHECK struct error *find_losses(const struct binary *binary, const struct profile *profile,
                                     bool as_md5, struct losses *losses);
