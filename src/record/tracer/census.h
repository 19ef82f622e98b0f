// The processes that are recorded, their threads, and how long those have run. They are found by
// walking down from the ones that are known, so nothing need stay attached to hear of new ones.
#pragma once

#include "record/tracer/address_space.h"
#include "record/tracer/ledger.h"
#include "record/tracer/proc.h"

struct traced_thread {
    pid_t tid;
    bool is_new; // The last walk was the first to see it.
    double ran;  // When it was last asked.
    struct ledger ledger;
};

typedef VEC(struct traced_thread) traced_threads;

struct traced_program {
    pid_t pid;
    unsigned walks;
    traced_threads threads;  // Oldest first. None once it has ended.
    double ran, explained;   // Its CPU time at the last walk, and what old threads have run since.
    struct ledger newcomers; // For all the threads that are new.
    bool gets_ignored_signals;
    char name[16];
    uint64_t image_key; // Of the exec that `name` and `space` are of.
    struct address_space space;
};

// A zeroed one is empty.
struct census {
    VEC(struct traced_program *) programs;
    pid_t passed_over; // If set, our other children are taken too.
    pid_t newest_pid;  // On the machine, at the last update.
    unsigned calm_updates;
    traced_threads listed;
    struct buffer text;
};

MUST_CHECK struct error *census_add(struct census *census, pid_t pid);

// Lists the threads afresh, unless the machine has started none since the last time.
MUST_CHECK struct error *census_update(struct census *census, pid_t newest_pid);

// The ledger that a visit to the thread pays from, up to date. NULL if its process is new.
struct ledger *census_ledger(struct census *census, struct traced_program *program,
                             struct traced_thread *thread);

// Lists the threads afresh, and forgets what they have earned so far.
MUST_CHECK struct error *census_restart(struct census *census);

void census_deinit(struct census *census);
