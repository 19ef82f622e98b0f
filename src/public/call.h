// public/ implements include/csprof.h, the only interface that other programs see, on top of the
// jobs. This is what its functions share. Their handles are the inner objects under other names.
#pragma once

#include "base/warnings.h"
#include "csprof.h"
#include "format/format.h"

static inline const struct profile *inner_profile(const struct csprof_profile *profile)
{
    return (const struct profile *)profile;
}

static inline struct csprof_error *public_error(struct error *error)
{
    return (struct csprof_error *)error;
}

// One call of a public function.
struct call {
    struct csprof_options options; // The caller's, at this library's size.
    enum profile_format format;
    struct warnings warnings;
    struct profile *result; // The call owns it until it finishes.
};

// `given` may be NULL. Finish the call whether or not this succeeds.
MUST_CHECK struct error *call_start(struct call *call, const struct csprof_options *given);

// Delivers the warnings and, unless there is an `error` or `out` is NULL, the result.
struct csprof_error *call_finish(struct call *call, struct error *error,
                                 struct csprof_profile **out);
