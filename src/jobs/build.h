// Building a project by the recipe that optimize left, and checking that its profiles still fit.
// shell/shell.h says what it does with signals, and wrap/wrapped_build.h what it asks of the
// calling program.
#pragma once

#include "jobs/check.h"

struct build_options {
    const char *folder;
    const char *command; // NULL takes the build system's usual one.
    // Run first. If NULL, the usual one is run only when the build turns out to be up to date.
    const char *clean;
    unsigned threads;
    struct warnings *warnings;
    void (*on_progress)(const char *line);
};

struct program_fit {
    const char *program, *profile;
    double percent;
    const char *misfits; // To follow a clause: " (f is changed, g is gone)", or nothing.
};

struct build_result {
    const char *recipe;
    bool is_plain, has_profiles;
    bool missed_sources; // Which can make a profile seem stale. A warning says so.
    VEC(struct program_fit) fits;
    int wait_status;    // Of the command. If it is not 0, that is the error.
    int interrupted_by; // A signal, or 0.
    struct arena arena;
};

// A stale profile is no error. Release `*out` whether or not this succeeds.
MUST_CHECK struct error *build_run(const struct build_options *options, struct build_result *out);

void build_result_deinit(struct build_result *result);

// Sets `percent` and `misfits`.
MUST_CHECK struct error *measure_program_fit(const char *profile, const char *binary,
                                             unsigned threads, struct arena *arena,
                                             struct program_fit *fit);
