// A burst: the call stack of a stopped thread and, where the CPU's folder can run ahead, the
// branches that the thread will take next. All that is particular to a CPU lies behind cpu.h.
//
//     output = burst_begin(workspace, program, time);
//     end = burst_run(workspace, &thread, copies);
//
// At a system call the caller may let the real thread make the call, and then run the burst again.
// Nothing here allocates or locks, so a signal handler may use it.
#pragma once

#include "burst/cpu.h"
#include "burst/output.h"
#include "burst/program.h"

// All that bursts need. One thread uses it at a time; only the pages that it touches exist.
struct workspace;

// NULL if there is no memory, or none that may hold code.
struct workspace *workspace_create(void);
void workspace_destroy(struct workspace *workspace);

// Times are in about the time of a simple instruction.
struct burst_length {
    int64_t time;             // Of the thread, to be covered.
    int64_t system_call_time; // What each system call uses up of that,
    int64_t clock_time;       // and each read of the CPU's clock.
};

// Returns the emptied output, whose header is the caller's to fill in.
struct burst_output *burst_begin(struct workspace *workspace, struct program *program,
                                 struct burst_length length);

enum burst_end {
    BURST_COMPLETE,
    BURST_AT_SYSTEM_CALL,
    BURST_BLOCKED,     // By a fault, or an instruction whose result cannot be known.
    BURST_FLOAT_TRAPS, // An arithmetic exception would be a signal, so it did not start.
};

// Each sample that it adds is to be counted `copies` times.
enum burst_end burst_run(struct workspace *workspace, const struct thread_state *thread,
                         unsigned copies);

// After BURST_AT_SYSTEM_CALL: the call's number.
long burst_system_call(const struct workspace *workspace);

// For a burst that cannot go on: counts what it has more often, for the time that it is short of.
void burst_make_up(struct workspace *workspace);
