// The state that the passes of the main job share.
#pragma once

#include "jobs/gen/gen.h"
#include "jobs/gen/targets.h"

struct file_samples {
    const struct name *path;
    uint64_t samples;
};

struct gen_job {
    struct gen_options options; // Those of the counting, with the shared settings handed down.
    struct warnings *warnings;
    struct gen_outcome *outcome;
    struct targets targets;
    size_t binary_count; // The first so many targets are named, or have samples.
    // Of all recordings.
    uint64_t samples;
    bool may_have_bursts;
    struct account unread; // What the reader dropped or never got.
    struct names file_names;
    VEC(struct file_samples) files; // By the id of the name.
};

// Copies the settings that several layers share into the options of each.
void gen_hand_down_options(struct gen_options *options, struct warnings *warnings);

// What an unsymbolized profile's offsets are from.
uint64_t gen_unsymbolized_base(const struct gen_options *options, const struct binary *binary);

// Reads every recording and counts file into the targets' counts.
MUST_CHECK struct error *gen_count_inputs(struct gen_job *job);

bool is_counts_file(const char *path);
MUST_CHECK struct error *gen_join_counts(struct gen_job *job, const char *path);
MUST_CHECK struct error *gen_write_counts(struct gen_job *job, struct target *target,
                                          const char *path);

// Adds the vtable counts of the options' dump of data accesses.
MUST_CHECK struct error *gen_count_vtables(struct gen_job *job, const struct gen_options *options,
                                           struct binary *binary, struct profile *profile);

// Refuses an output that would replace a recording or a binary.
MUST_CHECK struct error *gen_check_outputs(const struct gen_options *options);

// Says why a target's counts can give no profile; NULL if they can.
MUST_CHECK struct error *gen_diagnose(struct gen_job *job, const struct target *target);

// Says that no binary at all was found that could be profiled.
MUST_CHECK struct error *gen_diagnose_nothing_found(struct gen_job *job);

// Fills in what is known of a target before anything is made of it.
MUST_CHECK struct error *gen_start_outcome(const struct target *target,
                                           struct binary_outcome *outcome);

// Makes one target's product, spending its counts, and writes it where `outcome` says.
MUST_CHECK struct error *gen_produce(struct gen_job *job, struct target *target,
                                     struct binary_outcome *outcome);
