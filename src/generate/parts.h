// Moving the top-level profiles of a function's parts and versions, such as `f.resume` and
// `f.avx2.0`, to the name by which the compiler looks them up.
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

// Whether a dot in the binary's names starts a suffix. In Go's, for one, it does not.
bool names_have_suffixes(const struct binary *binary);

// After a failure the profile is fit only to be destroyed.
MUST_CHECK struct error *join_parts(struct binary *binary, struct profile *profile);
