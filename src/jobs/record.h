// The job of recording: a program or a process in, a perf.data out. record/record.h says what it
// asks of the caller's threads and signals.
#pragma once

#include "record/record.h"

struct record_request {
    struct record_options options;
    bool pid_given, duration_given; // So that a 0 from the user is refused.
    bool keep_signals_blocked;      // For a caller that ends next, with the program's status.

    // Unless NULL, told before the program runs, and when recording ends, which can be long before
    // the program does. `summary` is NULL if recording failed.
    void (*on_plan)(const struct record_plan *plan);
    void (*on_recorded)(const struct record_options *options, const struct record_summary *summary);
};

struct record_outcome {
    struct record_plan plan; // Without its reason, which only on_plan() sees.
    struct record_summary summary;
    int wait_status; // As wait() gives it; 0 if the program never ran or we only attached.
};

// Returns when the program has ended, also after a failure.
MUST_CHECK struct error *record_run(const struct record_request *request,
                                    struct record_outcome *out);
