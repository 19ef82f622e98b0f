// The executables and libraries that one burst meets. They are looked up afresh in every burst, so
// dlopen() and dlclose() need no other care.
#pragma once

#include "agent/machine.h"
#include "agent/ring.h"
#include "cfi/cfi.h"

enum { MAX_SEGMENTS = 64 };

// An executable segment.
struct segment {
    uint64_t start, end;
    struct cfi_table frames; // In run-time addresses; empty if the file has none.
};

struct objects {
    struct machine *machine;
    struct ring_burst *burst; // Each segment is announced here when it is first met.
    size_t count;
    struct segment segments[MAX_SEGMENTS];
};

// Learns the program's path. Call it once, outside any signal handler.
void objects_init_process(void);

// NULL if the dynamic loader knows of no code at `address`.
const struct segment *objects_find(struct objects *objects, uint64_t address);
