// wrap/ adds a recipe's flags to a build that knows nothing of it. hook/protocol.h says how csprof
// comes to run in the place of each compiler, and wrapper.h is what it then does.
//
// The program that calls wrapped_build_run() is also the wrapper: if it is started under
// WRAPPER_NAME, it must call wrapper_run().
#pragma once

#include "shell/shell.h"
#include "wrap/build_log.h"
#include "wrap/recipe.h"

// The job and its wrappers meet in a folder, which has these files and a copy of the recipe.
#define MEETING_WRAPPER "wrapper" // A link to /proc/PID/exe, as the build may clean our file away.
#define MEETING_ROOT "root"       // A link to the folder that keys start from.
#define MEETING_PROFILES "profiles" // A link to the folder of the recipe's files.
#define MEETING_LOG "log"

struct build_request {
    const char *command;
    const struct recipe *recipe;
    const char *profiles;  // The absolute path of the recipe's folder.
    const char *workspace; // A folder of the caller's, for the meeting and for copies of programs.
    bool in_foreground;
};

struct wrapped_build {
    struct shell_outcome outcome;
    const char *output; // A file of all that it printed, unless it ran in the foreground.
    const char *folder; // Of its own, in the workspace.
    struct timespec started, ended; // By the clock of files.
    build_steps steps;
    double overhead; // The processor seconds of all wrappers, without the compilers'.
};

// A build that fails is no error. Release `*out`, which starts zeroed, whether or not this
// succeeds.
MUST_CHECK struct error *wrapped_build_run(struct shell *shell, const struct build_request *request,
                                           struct arena *arena, struct wrapped_build *out);

// Whether the file was written, or moved into its place, during the build.
bool wrapped_build_made(const struct wrapped_build *build, const char *path);

// The last link of one of the recipe's programs, or NULL.
const struct build_step *wrapped_build_link(const struct wrapped_build *build,
                                            const struct recipe *recipe,
                                            const struct recipe_entry *program);

// The first step of that kind, or NULL.
const struct build_step *wrapped_build_first(const struct wrapped_build *build,
                                             enum build_step_kind kind);

// Lists the recipe's sources that the build did not compile with it.
MUST_CHECK struct error *wrapped_build_missed(const struct wrapped_build *build,
                                              const struct recipe *recipe, recipe_entries *out);

void wrapped_build_deinit(struct wrapped_build *build);
