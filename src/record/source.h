// Where samples come from: the tracer, the agent or perf. Each begins with this struct.
#pragma once

#include "base/output.h"
#include "record/record.h"

#include <sys/types.h>

struct source_state {
    bool active; // Some process is left to record.
    double due;  // When to poll next, by seconds_now(). It starts some milliseconds ahead.
};

struct sample_source {
    // Called once, before the window. The process is ours and has not yet run, or is the user's.
    struct error *(*attach)(struct sample_source *source, pid_t pid);
    struct error *(*open_window)(struct sample_source *source);
    struct error *(*poll)(struct sample_source *source, struct source_state *state);
    // How many times as long the recording should be: at most 1 if it is enough, 0 if it is empty.
    double (*shortfall)(struct sample_source *source);
    // Completes the output.
    struct error *(*close_window)(struct sample_source *source, struct record_summary *summary);
    void (*destroy)(struct sample_source *source);
    char **environment; // For the program.
};

// `output` is an empty temporary file. It and the other arguments must outlive the source.
MUST_CHECK struct error *agent_source_create(struct output *output,
                                             const struct record_options *options,
                                             struct sample_source **out);
// Attaching sets the plan's event.
MUST_CHECK struct error *perf_source_create(struct output *output,
                                            const struct record_options *options,
                                            struct record_plan *plan, struct sample_source **out);
