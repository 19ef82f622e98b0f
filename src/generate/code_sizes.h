// Measuring the machine code of each inline chain, for the pre-inliner.
#pragma once

#include "base/pages.h"
#include "generate/generate.h"
#include "generate/touched.h"

DEFINE_MAP(scope_bytes, const struct scope *, uint64_t)

struct measured_scopes {
    struct scope_bytes bytes;
    THREADS_APART;
};

// Each thread's. Zeroed, there are none.
typedef VEC(struct measured_scopes) scope_measures;

// First the functions' scopes are measured, on all threads. One then makes chains of them.
MUST_CHECK struct error *measure_scopes(struct binary *binary, const struct touched *touched,
                                        const struct generate_options *options,
                                        scope_measures *out);
MUST_CHECK struct error *measure_chains(struct binary *binary, const struct touched *touched,
                                        bool precise, const scope_measures *scopes,
                                        struct code_sizes *sizes);

void scope_measures_deinit(scope_measures *scopes);
