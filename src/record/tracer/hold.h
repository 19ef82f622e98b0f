// Holding one thread by ptrace, for a moment. Each hold has a thread of ours to itself, and the end
// of that thread lets go: ptrace has no other way to leave a sleeping thread without waking it.
#pragma once

#include "burst/cpu.h"

enum stop_kind {
    STOP_NONE, // The time ran out.
    STOP_GONE,
    STOP_INTERRUPT,
    STOP_CALL, // Into or out of a system call.
    STOP_SIGNAL,
    STOP_GROUP, // By job control.
    STOP_EXEC,
};

struct hold {
    pid_t tid;
    bool spins;                // A CPU is idle, so waiting need not start with sleep.
    bool gets_ignored_signals; // Its process has been seen to; see mend.h.
    enum stop_kind stop;       // The last.
    int signal;                // That the thread is to get when it goes on, or 0.
    uint64_t stopped_at;       // On our thread's CPU clock.
    uint64_t cost;             // The nanoseconds that the thread has lost.
    bool has_state;
    struct thread_state state;
};

// Does not disturb the thread. False, with errno, if it is refused.
bool hold_seize(struct hold *hold);

enum stop_kind hold_wait(struct hold *hold, uint64_t nanoseconds);

// The registers as they were when the thread stopped. NULL if it is not, or runs 32-bit code.
const struct thread_state *hold_state(struct hold *hold);

// Whether the thread is stopped in 32-bit code.
bool hold_has_other_code(struct hold *hold);

// Takes away the signal that the thread has stopped for, even if we are killed next.
void hold_drop_signal(struct hold *hold);

// Lets a stopped thread go on, until its next stop. With `at_calls`, system calls are stops too.
void hold_resume(struct hold *hold, bool at_calls);

void hold_release(struct hold *hold);
