// Whether the counts of a profile will reach the code of a binary, and what to do if not.
#pragma once

#include "binary/producer.h"
#include "fit/fit.h"

#define DEFAULT_MIN_FIT 90.0

struct check_options {
    const char *profile, *binary;
    const char *debug_path, *package_path; // As in struct binary_options.
    double min_fit;                        // In percent.
    unsigned threads;
    struct warnings *warnings;
};

struct checked_function {
    const char *name, *readable_name;
    const char *new_name; // NULL unless it is renamed, and the match is certain.
    enum misfit_cause cause;
    uint64_t samples;
};

struct check_verdict {
    uint64_t samples, fitting;
    bool passed;
    const char *obstacle;                 // Why no count at all fits, with the remedy; or NULL.
    VEC(struct checked_function) misfits; // The hottest first.
    const char *remedies[MISFIT_CAUSE_COUNT];

    bool by_probes;
    double density, wanted_density; // Counts for each line or probe; only from check_files().
    struct compiler compiler;
    enum profile_use profile_use;
    struct arena arena;
};

// A profile that does not fit is no error. Release `*out` whether or not these succeed.
MUST_CHECK struct error *check_files(const struct check_options *options,
                                     struct check_verdict *out);

// The same for files that are open; the paths are only for the remedies.
MUST_CHECK struct error *check_profile(const struct profile *profile, struct binary *binary,
                                       const struct check_options *options,
                                       struct check_verdict *out);

void verdict_deinit(struct check_verdict *verdict);

// "changed", "gone" and so on.
const char *misfit_cause_name(enum misfit_cause cause);
