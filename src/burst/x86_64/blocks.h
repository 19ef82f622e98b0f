// The translations, kept from burst to burst. Each is compared with the program's bytes once in
// every burst that uses it, so generated, patched and unloaded code needs no other care.
#pragma once

#include "burst/x86_64/machine.h"

enum { BLOCK_SLOTS = 1 << 16, MAX_BLOCKS = BLOCK_SLOTS / 2 };

struct translated_block {
    uint64_t address;
    uint32_t code, source; // Offsets in the machine's code: ours, and a copy of the program's.
    uint32_t checked_in;   // The number of a burst.
    uint8_t source_size;
    bool returns_at_once;
};

// A zeroed table is empty.
struct blocks {
    uint32_t burst; // The current one's number, from 1.
    uint32_t count, code_size;
    // Each burst starts with cold caches, so the index is small, and blocks that ran together lie
    // together. Block 0 stands for none.
    uint16_t slots[BLOCK_SLOTS];
    struct translated_block items[MAX_BLOCKS];
};

// The block at `address`, or an empty one. Only one that is checked in the current burst may be
// run.
struct translated_block *blocks_find(struct blocks *blocks, uint64_t address);

// Checks or translates the block at `address`, in code that ends at `limit`. It may discard all
// others to make room. NULL if the code cannot be read.
struct translated_block *blocks_prepare(struct blocks *blocks, struct machine *machine,
                                        uint64_t address, uint64_t limit);
