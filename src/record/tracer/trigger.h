// Stopping a held thread at a moment of its user time, so that no system call notices.
//
// A perf event on the thread's own clock runs out once, and only in user code. It sends the thread
// SIGSTOP, which no program can block or catch, and we take that away again before it acts. Should
// we be killed in between, the kernel closes our pipe, and that sends SIGCONT.
//
// Where perf events are not allowed, the thread is interrupted wherever it is, and mend.h sees to
// the system call that this may cut short.
#pragma once

#include "record/tracer/hold.h"
#include "record/tracer/period.h"

struct trigger {
    int keep_alive; // An event on ourselves, or -1 if there may be none.
    int spent;      // An event that has run out and is not closed yet, or -1.
    int rescue[2];  // The pipe.
    struct period_watch periods;
};

#define TRIGGER_CLOSED {.keep_alive = -1, .spent = -1, .rescue = {-1, -1}}

void trigger_init(struct trigger *trigger);
void trigger_deinit(struct trigger *trigger);

bool trigger_can_use_events(void);

// The part of a loop's time in which an event could stop it. `turn` is called again and again for
// some milliseconds, by the thread that made the trigger.
double trigger_user_share(const struct trigger *trigger, void (*turn)(void));

enum trigger_outcome {
    TRIGGER_NOT_RUNNING, // The thread was waiting for a CPU.
    TRIGGER_MISSED,      // It ran, but is not stopped at a fair moment.
    TRIGGER_IN_USER_TIME,
    TRIGGER_IN_ANY_TIME, // Kernel time too leads to a stop, at its end.
};

// Whatever the outcome, the hold may then be released.
enum trigger_outcome trigger_stop(struct trigger *trigger, struct hold *hold, pid_t pid);

// To be called after the release, as closing an event would hold the thread a third longer.
void trigger_clear(struct trigger *trigger);
