// From a project to its fastest build: build it as the user does, record it, build it again by each
// candidate recipe, time those, and leave the tree built by the best. It works in the current
// folder. shell/shell.h says what it does with signals, and wrap/wrapped_build.h what it asks of
// the calling program.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/warnings.h"
#include "timing/race.h"

#define DEFAULT_RECIPE_FOLDER "csprof-profile"
#define OPTIMIZE_PAGE "report.html"

enum test_figure { FIGURE_TIME, FIGURE_HIGHER_IS_BETTER, FIGURE_LOWER_IS_BETTER };

struct optimize_options {
    const char *build, *clean; // NULL takes the build system's usual one.
    const char *train, *test;  // Either may be NULL, if there are recordings or the other.
    const char *const *recordings;
    const char *const *binaries; // Those of the recordings, unless they are where they ran.
    size_t recording_count, binary_count;
    const char *output;
    uint32_t effort;       // The most candidates.
    double timing_seconds; // For choosing and proving together.
    enum test_figure figure;
    unsigned threads;
    struct warnings *warnings;
    void (*on_progress)(const char *line);
};

#define OPTIMIZE_DEFAULTS {.output = DEFAULT_RECIPE_FOLDER, .effort = 5, .timing_seconds = 120}

struct candidate_result {
    const char *recipe;
    const char *why_dropped; // NULL if it was not.
    struct ratio speed_up;   // From the rounds that chose among them.
};

struct program_size {
    uint64_t all;
    uint64_t probes, debug; // Of that, and not needed to run it.
};

struct program_result {
    const char *path; // From the current folder, if it is in there.
    struct program_size plain, optimized;
};

struct optimize_result {
    const char *build;     // The command, which may be a default.
    const char *recipe;    // "plain" if nothing was faster.
    const char *why_plain; // NULL if something was.
    const char *finalist;  // The recipe that `proof` is of, or NULL.
    struct proof proof;
    bool had_recipe; // The folder had one that is not plain. It stays if there is no finalist.
    bool uses_bolt;
    bool leaves_bitcode; // The tree's objects serve only a link with LTO.
    VEC(struct candidate_result) candidates;
    VEC(struct program_result) programs; // Those that ran, unless the recipe is plain.
    double plain_build_seconds, last_build_seconds;
    // The wrappers' time is in both `building` and `own`.
    double building_seconds, training_seconds, timing_seconds, own_seconds;

    // After a failure.
    struct buffer failed_output; // Of the user's command, if that was the cause.
    const char *tree;            // A sentence on what it now holds; NULL if nothing was run.
    int interrupted_by;          // A signal, or 0.
    struct arena arena;
};

// Release `*out` whether or not this succeeds.
MUST_CHECK struct error *optimize_run(const struct optimize_options *options,
                                      struct optimize_result *out);

void optimize_result_deinit(struct optimize_result *result);
