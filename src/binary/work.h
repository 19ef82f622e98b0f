// What an instruction does besides branching, as far as it bears on its time and on jump tables.
// This decodes afresh, and is much slower than binary_instruction().
#pragma once

#include "binary/binary.h"

enum work_kind {
    WORK_SIMPLE,
    WORK_NONE, // A no-op.
    WORK_TRAP, // The next instruction does not follow.
    WORK_VECTOR,
    WORK_STACK, // Saves or restores registers.
    WORK_STORE,
    WORK_LOAD_LOCAL, // From the function's frame, or a fixed address.
    WORK_LOAD,
    WORK_SLOW, // Divides, locks, repeats, or calls the system.
    WORK_KIND_COUNT,
};

// A relative table holds 32-bit distances from its own start, and any other holds addresses.
struct jump_table {
    uint64_t address;
    bool relative;
};

struct work {
    enum work_kind kind;
    struct jump_table table; // Data that it names in the way of a jump table, or address 0.
};

// An instruction must start at `address`.
struct work binary_work(const struct binary *binary, uint64_t address);

// Reads the entry at `*entry_address` and steps past it. False if the file holds no bytes there.
bool binary_next_table_target(const struct binary *binary, struct jump_table table,
                              uint64_t *entry_address, uint64_t *target);
