// One visit to a running thread: stop it, take a burst, and let it go.
#pragma once

#include "burst/burst.h"
#include "record/call_time.h"
#include "record/tracer/trigger.h"

enum { BURST_TIME = 12000 }; // For a weight of 1: some 800 branches.

struct thread_visit {
    struct trigger *trigger;
    struct workspace *workspace;
    struct program *program;
    struct call_time call_time;
    pid_t pid;
    struct hold hold; // Set its `tid`, and what is known of its signals.
    int thread_cpu;   // Where the thread runs; -1 if no other CPU is idle.
    double weight;    // The thread's time that it stands for, in that of an ordinary visit.
    uint64_t seed;

    // The outcome.
    bool was_running; // And did not end before it was stopped.
    bool refused, float_traps, other_code;
    struct burst_output *burst; // NULL if there is none.
};

// False if there is no thread to be had for it.
bool visit_run(struct thread_visit *visit);
