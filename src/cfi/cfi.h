// Call-frame information: for each address of a program, the rules that recover its caller's
// registers. Reads .eh_frame and .eh_frame_hdr of x86-64 and AArch64 code.
//
// Nothing here allocates, locks or keeps state, so any thread or signal handler may call it. Every
// read is checked against the table's bytes, and damaged data gives `false`. A stack is walked so:
//
//     while (cfi_find_row(table, cfi_frame_address(&frame) - load_bias, &row) &&
//            cfi_step(table, &row, &memory, &frame))
//         use(frame.pc);
#pragma once

#include "base/cursor.h"

enum cfi_machine { CFI_X86_64, CFI_AARCH64 };

// DWARF's register numbers. On x86-64, 0 to 7 are rax rdx rcx rbx rsi rdi rbp rsp.
enum {
    CFI_X86_64_FP = 6,
    CFI_X86_64_SP = 7,
    CFI_X86_64_PC = 16,
    CFI_AARCH64_FP = 29,
    CFI_AARCH64_SP = 31,
    CFI_REGISTERS = 32, // Rules for higher numbers, the vector registers, are skipped.
};

struct cfi_section {
    struct bytes bytes;
    uint64_t address;
};

struct cfi_table {
    enum cfi_machine machine;
    struct cfi_section frames; // .eh_frame
    struct cfi_section index;  // .eh_frame_hdr. If it is empty, a look-up reads all the frames.
};

// The table of an ELF file, in link-time addresses. It borrows `file`. False if there is none.
bool cfi_table_of_file(struct bytes file, struct cfi_table *out);

// The table whose .eh_frame_hdr is at `index_address`, in memory that holds .eh_frame too.
bool cfi_table_at(enum cfi_machine machine, struct cfi_section memory, uint64_t index_address,
                  struct cfi_table *out);

// Gives a table that has no index one, in cfi_index_size() bytes from malloc() that must outlive
// it. This sorts, so it is not for a signal handler.
size_t cfi_index_size(const struct cfi_table *table);
void cfi_make_index(struct cfi_table *table, void *memory);

// Rules

// CFA is the canonical frame address: the stack pointer's value at the call.
enum cfi_rule_kind {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_SAVED_AT_OFFSET,     // In memory at CFA + offset.
    CFI_OFFSET,              // CFA + offset.
    CFI_REGISTER,            // Register `base` + offset.
    CFI_SAVED_AT_EXPRESSION, // For these two, `offset` is the expression's place in .eh_frame.
    CFI_EXPRESSION,
};

struct cfi_rule {
    uint8_t kind; // An enum cfi_rule_kind.
    uint8_t base;
    int32_t offset;
};

struct cfi_row {
    uint64_t start, end; // The rules hold for these addresses.
    uint64_t function_start, function_end;
    struct cfi_rule cfa; // CFI_REGISTER or CFI_EXPRESSION.
    struct cfi_rule registers[CFI_REGISTERS];
    uint8_t return_register;
    bool signal_frame;  // The frame above was interrupted, and made no call.
    bool signed_return; // The return address carries pointer authentication bits.
};

// The rules in force before the instruction at `address` runs. False if it has none.
bool cfi_find_row(const struct cfi_table *table, uint64_t address, struct cfi_row *out);

enum cfi_frame_record {
    CFI_RECORD_ABSENT, // A frame-pointer walk that starts here misses the caller, or goes astray.
    CFI_RECORD_LINKED, // The frame pointer points at this function's record: a walk is right.
    // AArch64 only: the record is on the stack, and the rules do not say whether x29 points at it
    // yet. GCC describes whole function bodies so.
    CFI_RECORD_STORED,
};

enum cfi_frame_record cfi_row_frame_record(const struct cfi_table *table,
                                           const struct cfi_row *row);

// Unwinding

// The registers of one frame, in run-time addresses.
struct cfi_frame {
    uint64_t pc;
    bool after_call; // `pc` is a return address. False in the innermost frame.
    uint32_t known;  // A bit for each register that has a value.
    uint64_t registers[CFI_REGISTERS];
};

struct cfi_memory {
    void *context;
    bool (*read)(void *context, uint64_t address, uint64_t *word);
};

// The address whose rules apply: a return address may already belong to the next function.
static inline uint64_t cfi_frame_address(const struct cfi_frame *frame)
{
    return frame->pc - frame->after_call;
}

// Turns `*frame` into its caller's frame. False, with `*frame` unchanged, at the outermost frame or
// if the return address cannot be had. A damaged stack can loop: the caller limits the depth.
bool cfi_step(const struct cfi_table *table, const struct cfi_row *row,
              const struct cfi_memory *memory, struct cfi_frame *frame);
