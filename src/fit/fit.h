// How much of a profile the compiler of a binary would give to that binary's source.
#pragma once

#include "fit/outline.h"
#include "profile/profile.h"

enum misfit_cause {
    FITS,
    MISFIT_CHANGED,       // Its checksum differs, or its lines have moved.
    MISFIT_GONE,          // The binary has no such function.
    MISFIT_RENAMED,       // A hash in its name has changed.
    MISFIT_UNUSABLE_NAME, // The compiler looks the function up by another name.
    MISFIT_OUT_OF_REACH,  // It is nested under a caller whose file does not have its body.
    MISFIT_CAUSE_COUNT,
};

// Samples are body counts. Those of an inlinee that is lost with its caller are the caller's.
struct misfit {
    const struct name *function; // The profile's own.
    const struct name *new_name; // The outline's, if the function is renamed and that is certain.
    enum misfit_cause cause;
    uint64_t samples;
};

struct profile_fit {
    uint64_t samples, fitting;
    VEC(struct misfit) misfits; // The hottest first.
};

// The caller frees `out->misfits`, even after a failure.
MUST_CHECK struct error *measure_fit(struct outline *outline, const struct profile *profile,
                                     struct profile_fit *out);
