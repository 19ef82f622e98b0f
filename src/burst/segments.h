// The code that one burst meets. It is looked up afresh in every burst, so dlopen() and dlclose()
// need no other care.
#pragma once

#include "burst/memory.h"
#include "burst/output.h"

enum { MAX_SEGMENTS = 64 };

struct segments {
    struct memory *memory;
    struct burst_output *output; // Each segment is announced here when it is first met.
    size_t count;
    struct segment items[MAX_SEGMENTS];
};

// NULL if the program is not known to have code at `address`.
const struct segment *segments_find(struct segments *segments, uint64_t address);
