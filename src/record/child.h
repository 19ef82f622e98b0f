// The program as our child: started on request, given the signals that were meant for it, and
// waited for.
#pragma once

#include "base/error.h"
#include "record/witness.h"

#include <signal.h>
#include <stdint.h>

// Until child_fork() it has no program, as when we attach.
struct child {
    pid_t pid;
    int gate; // A socket to it.
    struct witness witness;
    sigset_t repeated; // Pending signals that the witness could not tell from the one before.
    bool running;
    bool expects_sigcont; // We were stopped, and have yet to take the signal that ended that.
    bool interrupted;     // A fatal signal came when there was no program to pass it to.
    bool adopts_orphans;
    int status; // From wait().
    sigset_t old_mask;
    struct sigaction old_sigchld;
};

// Blocks all signals, for good. child_deinit() waits for the program, or ends it if it was never
// released.
void child_init(struct child *child);
void child_deinit(struct child *child);

// Makes the process, which waits until it is released.
MUST_CHECK struct error *child_fork(struct child *child, char *const *command,
                                    char *const *environment);
MUST_CHECK struct error *child_release(struct child *child, const char *name);

// Undoes child_fork(), if there was one. The program must not have been released.
void child_cancel(struct child *child);

// Keeps the program's orphans among our descendants, until child_deinit(). From now on
// child_wait() reaps every child of this process.
void child_adopt_orphans(struct child *child);

// Waits until a signal comes, the program ends or the time is up. Only here does csprof stop for
// job control: for as long as the program is stopped or, if there is none, on a stop signal.
void child_wait(struct child *child, uint64_t nanoseconds);
