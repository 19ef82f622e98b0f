// What the files of the call-frame reader share.
#pragma once

#include "cfi/cfi.h"

// One function's entry in .eh_frame, with what it takes from its common entry.
struct cfi_entry {
    uint64_t start, end;
    struct cursor common_program, program; // Their positions count from the section's start.
    uint64_t code_alignment, data_alignment;
    uint8_t pointer_encoding, return_register;
    bool has_augmentation_data, signal_frame;
};

bool cfi_find_entry(const struct cfi_table *table, uint64_t address, struct cfi_entry *out);

// Reads the first entry from offset `*next` on, which is moved past it, and sets `*at` to its own.
bool cfi_next_entry(const struct cfi_table *table, uint64_t *next, uint64_t *at,
                    struct cfi_entry *out);

// Reads a pointer in a DW_EH_PE encoding from the section at `section_address`. An encoding that
// it cannot resolve counts as an overrun.
uint64_t cfi_read_pointer(struct cursor *c, uint8_t encoding, uint64_t section_address);

// Evaluates the DWARF expression at `offset` in .eh_frame. `cfa`, unless NULL, starts on the stack.
bool cfi_evaluate(const struct cfi_table *table, uint32_t offset, const struct cfi_frame *frame,
                  const struct cfi_memory *memory, const uint64_t *cfa, uint64_t *out);

static inline bool cfi_register(const struct cfi_table *table, const struct cfi_frame *frame,
                                uint64_t number, uint64_t *out)
{
    if (table->machine == CFI_X86_64 && number == CFI_X86_64_PC)
        *out = frame->pc;
    else if (number < CFI_REGISTERS && frame->known >> number & 1)
        *out = frame->registers[number];
    else
        return false;
    return true;
}

// A little-endian signed number of 1 to 8 bytes, extended to 64 bits.
static inline uint64_t cfi_read_signed(struct cursor *c, size_t size)
{
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return (cursor_uint(c, size) ^ sign) - sign;
}
