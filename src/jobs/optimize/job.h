// What the steps of the job share. An error of bad data or of something unsupported only drops the
// candidate that met it; any other ends the job.
#pragma once

#include "base/files.h"
#include "jobs/gen/gen.h"
#include "jobs/optimize/optimize.h"
#include "wrap/compiler_command.h"
#include "wrap/wrapped_build.h"

// What the recordings of a build have taught.
struct lesson {
    struct recipe recipe; // Only its sources and programs count, which name their profiles.
    const char *folder;   // Of those.
    bool is_complete;
};

// One build of the project, and what came of it.
struct trial {
    struct entrant entrant;
    const char *name;
    struct recipe recipe;
    const char *profiles; // The folder of the recipe's files.
    struct wrapped_build build;
    const char *saved; // A folder with a copy of each product, named by its index.
    const char *why_dropped;
    bool is_candidate;
    uint64_t output_hash; // Of what the test printed.

    VEC(struct gen_input) recordings; // Of the training on this build.
    struct lesson with_contexts, without_contexts;
};

// A binary that may be one of those in the user's recordings.
struct deployed {
    const char *path; // Where we can read it.
    const char *name; // For messages.
};

struct optimize_job {
    struct optimize_options options; // With the defaults filled in.
    struct optimize_result *result;
    struct arena *arena;
    struct shell shell;
    const char *root, *workspace;
    const char *output, *errors; // Files for what a command prints.

    VEC(struct trial *) trials;
    struct trial *plain;
    struct trial *in_tree; // The last that was cleaned for; NULL before the first.
    bool is_built;         // And that build was finished.
    struct recipe basis;   // All that the plain build compiled, without parts or profiles.
    bool decides_lto;      // The user's build has its own, or must have none.

    // The files that the build makes and the training or the test runs. Timing swaps them.
    word_list products;
    double train_seconds, test_seconds;
    bool has_steady_output, may_print_time; // Of the test, on the plain build.
    VEC(struct deployed) deployed;
};

// commands.c

PRINTF_LIKE(2) void optimize_say(struct optimize_job *job, const char *format, ...);

// `what` names the command in the message: "the build". If the trial is the plain one, the error
// ends the job, and the output goes into the result. Otherwise the message quotes a line of it.
MAKES_ERROR struct error *command_failed(struct optimize_job *job, const struct trial *trial,
                                         const char *what, struct shell_outcome outcome,
                                         const char *output);

// The path from the root, if it is in there.
const char *shown_path(const struct optimize_job *job, const char *path);

// trials.c

MUST_CHECK struct error *trial_create(struct optimize_job *job, unsigned parts, struct trial **out);
void trial_destroy(struct trial *trial);

// Copies the sources and programs of `from`, whose files are in the folder `profiles`.
MUST_CHECK struct error *trial_set_lists(struct trial *trial, const struct recipe *from,
                                         const char *profiles);

MUST_CHECK struct error *trial_clean(struct optimize_job *job, struct trial *trial);
MUST_CHECK struct error *trial_build(struct optimize_job *job, struct trial *trial);

// Both of those, and then products_save().
MUST_CHECK struct error *trial_make(struct optimize_job *job, struct trial *trial);

// A build that failed has left too little for the user's commands. If so, this makes the plain one.
MUST_CHECK struct error *complete_tree(struct optimize_job *job);

// Consumes an error that only drops the trial, and returns any other. `outcome` may be NULL.
MUST_CHECK struct error *drop_if_failed(struct optimize_job *job, struct trial *trial,
                                        struct error *outcome);

// baseline.c

// Makes the plain build, and learns from it the basis and the products. It may set `why_plain`.
MUST_CHECK struct error *establish_baseline(struct optimize_job *job);

// products.c

// Runs the training and the test on the plain build. It may set `why_plain`.
MUST_CHECK struct error *products_find(struct optimize_job *job);
MUST_CHECK struct error *products_save(struct optimize_job *job, struct trial *trial);
MUST_CHECK struct error *products_put_in_tree(struct optimize_job *job, const struct trial *trial);

// The link that made the product at `index`, or that it is a copy of; NULL if none is found.
const struct build_step *product_link(struct optimize_job *job, const struct trial *trial,
                                      size_t index);

bool have_same_build_id(const char *one, const char *other);

// training.c

struct recorded_runs {
    const char *path; // NULL if there were no samples.
    double seconds, seconds_short;
};

// Records so many runs of a command on what is in the tree, which is `trial`'s.
MUST_CHECK struct error *record_runs(struct optimize_job *job, const struct trial *trial,
                                     const char *what, const char *command, double runs,
                                     struct recorded_runs *out);

// Fills in the trial's recordings, unless it has some.
MUST_CHECK struct error *train(struct optimize_job *job, struct trial *trial);

// deployed.c

// Reads the user's recordings, and keeps what cleaning might remove of their binaries.
MUST_CHECK struct error *deployed_gather(struct optimize_job *job);

// The binary that stands for the product in the recordings; NULL if there is none.
const struct deployed *deployed_for(const struct optimize_job *job, size_t product);

// PART_PROBES or PART_LINES: the kind of profile that they can give. It also makes the basis name
// static functions as they do.
MUST_CHECK struct error *deployed_kind(struct optimize_job *job, unsigned *out);

// profiles.c

// Makes the profiles that `parts` need, from the trial's recordings or from the user's.
MUST_CHECK struct error *learn_profiles(struct optimize_job *job, struct trial *trial,
                                        unsigned parts, const struct lesson **out);

// A name that no file in `folder` has yet, and that needs no quotes.
MUST_CHECK struct error *name_for_program(struct optimize_job *job, const char *folder,
                                          const char *key, const char *extension, const char **name,
                                          const char **path);

// sharing.c

// Gives each source the profile of the programs that it is in. The lesson lists those.
MUST_CHECK struct error *share_profiles(struct optimize_job *job, const struct trial *trial,
                                        struct lesson *lesson);

// `match` is a binary whose names the functions are to get, or NULL.
MUST_CHECK struct error *merge_for_compiler(struct optimize_job *job, const word_list *paths,
                                            const char *match, const char *output);

// layouts.c

// Adds BOLT's profiles to a trial that is yet to be built, from the recordings of `recorded`.
MUST_CHECK struct error *learn_layouts(struct optimize_job *job, const struct trial *recorded,
                                       struct trial *trial);

// testing.c

// Runs the test once on what is in the tree, and notes what it printed. It fails if that is surely
// wrong.
MUST_CHECK struct error *test_once(struct optimize_job *job, struct trial *trial);

struct track test_track(struct optimize_job *job);

// candidates.c

// `*winner` is the plain trial if none is proved faster.
MUST_CHECK struct error *choose_recipe(struct optimize_job *job, struct trial **winner);

// folder.c

MUST_CHECK struct error *folder_check(const char *path);

// Writes the user's folder, and leaves the tree built from it. After a failure the folder is as it
// was.
MUST_CHECK struct error *deliver(struct optimize_job *job, const struct trial *winner);
