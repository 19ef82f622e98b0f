// The state that the passes of the main job share.
#pragma once

#include "api/gen.h"
#include "api/targets.h"

struct file_samples {
    const struct name *path;
    uint64_t samples;
};

struct gen_job {
    struct gen_options options; // With the shared settings handed down.
    struct warnings *warnings;
    struct gen_report *report;
    struct targets targets;
    // Of all recordings.
    struct names file_names;
    VEC(struct file_samples) files; // By the id of the name.
};

// Reads every recording into the targets' counts.
MUST_CHECK struct error *gen_count_recordings(struct gen_job *job);

// Says why a target's counts can give no profile; NULL if they can.
MUST_CHECK struct error *gen_diagnose(struct gen_job *job, const struct target *target);

// Says that no binary at all was found that could be profiled.
MUST_CHECK struct error *gen_diagnose_nothing_found(struct gen_job *job);

// Makes one target's product, and writes it where `report` says.
MUST_CHECK struct error *gen_produce(struct gen_job *job, struct target *target,
                                     struct binary_report *report);
