// What a burst must be told of the process that it runs in. The tracer knows it from /proc, and the
// agent from the dynamic loader.
#pragma once

#include "cfi/cfi.h"

struct memory;

// A stretch of code.
struct segment {
    uint64_t start, end;
    uint64_t file_offset; // Of `start`.
    const char *path;     // These two need last only until find_code() is called again.
    struct bytes build_id;
    struct cfi_table frames; // Empty if there is none.
    uint64_t frames_bias;    // An address less this is the table's.
};

struct program {
    long tid;                // Any of its threads that is alive.
    uint64_t vdso, own_vdso; // In the program, and where the burst runs.
    // Both may use the vector registers.
    bool (*find_code)(struct program *program, struct memory *memory, uint64_t address,
                      struct segment *out);
    bool (*can_write)(struct program *program, uint64_t address);
};
