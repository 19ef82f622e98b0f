// The processes that are recorded, and their threads. They are found by walking down from the ones
// that are known, so nothing need stay attached to hear of new ones.
#pragma once

#include "record/tracer/address_space.h"
#include "record/tracer/proc.h"

struct traced_program {
    pid_t pid;
    char name[16];
    uint64_t image_key; // Of the exec that `name` and `space` are of.
    bool has_ended;
    struct address_space space;
};

struct traced_thread {
    pid_t tid;
    struct traced_program *program;
};

// A zeroed one is empty.
struct census {
    VEC(struct traced_program *) programs;
    VEC(struct traced_thread) threads;
    pid_t passed_over; // If set, our other children are taken too.
    pid_t newest_pid;  // On the machine, at the last walk.
    unsigned calm_updates;
    struct buffer text;
};

MUST_CHECK struct error *census_add(struct census *census, pid_t pid);

// Lists the threads afresh, unless the machine has started none since the last time.
MUST_CHECK struct error *census_update(struct census *census, pid_t newest_pid);

void census_deinit(struct census *census);
