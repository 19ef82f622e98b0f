// Turns a stretch of the program's code into code that runs on a machine and its memory.
#pragma once

#include "burst/x86_64/emit.h"

enum {
    BLOCK_MAX_SOURCE = 160,   // Bytes of the program's code.
    BLOCK_MAX_CODE = 8 << 10, // Bytes of ours.
};

struct translation {
    uint8_t source_size;
    bool returns_at_once; // Its first or second instruction is a return.
};

// Translates from `address` past conditional branches, up to the first other branch or a limit.
// `source` holds the `size` bytes there. It calls Zydis, so the vector registers must be saved.
struct translation translate(struct emitter *e, const uint8_t *source, size_t size,
                             uint64_t address);
