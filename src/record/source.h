// Where samples come from: the agent, or perf. Each begins with this struct.
#pragma once

#include "base/output.h"
#include "record/record.h"

#include <sys/types.h>

struct sample_source {
    // Called once, before the window. The process is ours and has not yet run, or is the user's.
    struct error *(*attach)(struct sample_source *source, pid_t pid);
    struct error *(*open_window)(struct sample_source *source);
    // Called every few milliseconds. `*active` says whether any process is left to record.
    struct error *(*poll)(struct sample_source *source, bool *active);
    // Completes the output.
    struct error *(*close_window)(struct sample_source *source, struct record_summary *summary);
    void (*destroy)(struct sample_source *source);
    char **environment; // For the program.
};

// `output` is an empty temporary file. It and the other arguments must outlive the source.
MUST_CHECK struct error *agent_source_create(struct output *output, struct warnings *warnings,
                                             struct sample_source **out);
// Attaching sets the plan's event.
MUST_CHECK struct error *perf_source_create(struct output *output,
                                            const struct record_options *options,
                                            struct record_plan *plan, struct sample_source **out);
