// The program as our child: started on request, given the signals that were meant for it, and
// waited for.
#pragma once

#include "base/error.h"

#include <signal.h>

// A zeroed one has no program, as when we attach.
struct child {
    pid_t pid, witness;
    int gate, witness_line; // Sockets to those two.
    bool running;
    bool interrupted; // A signal came when there was no program to pass it to.
    int status;       // From wait().
    sigset_t old_mask;
    struct sigaction old_sigchld;
};

// Starts holding signals. child_deinit() undoes it, and ends a program that was never released.
void child_init(struct child *child);
void child_deinit(struct child *child);

// Makes the process, which waits until it is released.
MUST_CHECK struct error *child_fork(struct child *child, char *const *command,
                                    char *const *environment);
MUST_CHECK struct error *child_release(struct child *child, const char *name);

// Waits until a signal comes, the program ends or the time is up.
void child_wait(struct child *child, long milliseconds);
