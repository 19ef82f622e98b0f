// Which function of a binary each name of a profile stands for, though a hash in it has changed.
#pragma once

#include "fit/outline.h"
#include "profile/profile.h"

enum match_kind {
    MATCH_NONE,      // The binary has nothing like it.
    MATCH_SAME,      // It has the name, but perhaps for a suffix.
    MATCH_RENAMED,   // It has the function under another name.
    MATCH_AMBIGUOUS, // Several functions might be it, or several names the one function.
    MATCH_UNNAMED, // GCC: only the identifiers agree, as an inlined static function has no symbol.
};

struct match {
    enum match_kind kind;
    struct outlined *function; // For MATCH_SAME and MATCH_RENAMED.
};

// Sets `*matches` to an array by the ids of the profile's names, which the caller frees even after
// a failure.
MUST_CHECK struct error *match_names(struct outline *outline, const struct profile *profile,
                                     struct match **matches);
