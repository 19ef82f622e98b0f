// csprof's side of the agent: the environment that preloads it, and the ring that it fills.
#pragma once

#include "base/warnings.h"
#include "record/perf_writer.h"

struct preload_settings {
    bool standby;                 // Record only the processes that shut the tracer out.
    double budget;                // The share of a thread's time that bursts may take.
    double burst_time_per_second; // Of a thread's CPU time. Counts are in proportion to it.
};

// In seconds: the CPU time that the agent saw, and its own part of that.
struct preload_totals {
    double seen, cost;
};

struct preload;

MUST_CHECK struct error *preload_create(struct preload_settings settings, struct preload **out);
void preload_destroy(struct preload *p);

// For the program.
char **preload_environment(const struct preload *p);

void preload_open_window(struct preload *p);

// Whether any process has the agent.
bool preload_is_in_use(const struct preload *p);

// Call it every few milliseconds.
MUST_CHECK struct error *preload_drain(struct preload *p, struct perf_writer *writer);

MUST_CHECK struct error *preload_close_window(struct preload *p, struct perf_writer *writer,
                                              struct warnings *warnings,
                                              struct preload_totals *out);
