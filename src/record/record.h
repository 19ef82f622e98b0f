// Running a program, or attaching to one, and writing a perf.data of it.
//
//     TRY(recorder_start(&options, &recorder, &plan));
//     error = recorder_collect(recorder, &summary); // The file is now complete.
//     status = recorder_finish(recorder);           // The program has now ended.
//
// In between, the calling thread must be the process's only one. All signals are blocked there, and
// passed on to the program. They stay blocked, so that a late one cannot cost the program's status.
#pragma once

#include "base/warnings.h"

#include <stdint.h>

enum record_mode {
    RECORD_AUTO,
    RECORD_HARDWARE, // The CPU's branch records, through perf.
    RECORD_SOFTWARE, // Bursts of branches, by the tracer or the agent; on AArch64, plain samples.
    RECORD_PLAIN,    // Addresses and stacks but no branches, through perf.
    RECORD_PRELOAD,  // As RECORD_SOFTWARE, but always by the agent.
};

struct record_options {
    char *const *command; // Ended by NULL. It is empty if `pid` is given.
    int32_t pid;
    const char *output;
    enum record_mode mode;
    double delay, duration; // In seconds. A duration of 0 lasts until the program ends.
    bool until_enough;      // End the window as soon as there are enough samples.
    double budget;          // The percentage of its time that the program may lose.
    struct warnings *warnings;
};

enum { DEFAULT_BUDGET = 2 };

#define RECORD_DEFAULTS {.output = "perf.data", .budget = DEFAULT_BUDGET}

struct record_plan {
    enum record_mode mode; // Never RECORD_AUTO or RECORD_PRELOAD.
    bool traces;           // For RECORD_SOFTWARE: by the tracer, and not the agent.
    bool agent_stands_by;  // Beside the tracer, for processes that shut that out.
    const char *why_agent; // Why the agent is used instead; NULL if it is not, or the user chose.
    bool has_branches;
    const char *event;  // What perf samples; NULL for RECORD_SOFTWARE.
    const char *reason; // Why no better mode is used; NULL if there is none, or the user chose.
};

struct record_summary {
    uint64_t samples;     // If there are none, no file was written, and a warning says why.
    uint64_t branches;    // These two are known only for RECORD_SOFTWARE.
    double cost;          // The share of its CPU time that the program lost.
    double seconds_short; // How much longer the same work must be recorded to be enough, or 0.
};

struct recorder;

// Chooses the mode and makes everything ready; the program does not run yet. `options` must outlive
// the recorder, and the recorder `plan`. After a failure there is nothing to finish.
MUST_CHECK struct error *recorder_start(const struct record_options *options, struct recorder **out,
                                        struct record_plan *plan);

// Lets the program run, and records until it or the window ends.
MUST_CHECK struct error *recorder_collect(struct recorder *recorder, struct record_summary *out);

// Waits for the program and frees the recorder. Returns the program's status as wait() gives it, or
// 0 if it never ran or we only attached.
int recorder_finish(struct recorder *recorder);
