// The binary's code as the unwinder sees it. A place is an address less the start of the code, so
// that it fits 32 bits.
#pragma once

#include "binary/binary.h"
#include "counts/account.h"

typedef uint32_t place;

// Code spans at most 2 GiB, which leaves the values from NOT_CODE up for other meanings.
#define NOT_CODE UINT32_C(0x80000000)
#define EXTERNAL UINT32_C(0xffffffff)
#define NOWHERE UINT32_C(0xfffffffe)

struct code {
    struct binary *binary;
    uint64_t start;
};

static inline enum instruction_kind code_kind(struct code code, place at)
{
    return at >= NOT_CODE ? INSTRUCTION_NONE
                          : binary_instruction(code.binary, code.start + at).kind;
}

// `at` if an instruction starts there, and else EXTERNAL.
static inline place code_instruction(struct code code, place at)
{
    return code_kind(code, at) == INSTRUCTION_NONE ? EXTERNAL : at;
}

// Whether no profile can count `at`, though it is in the code: it is inside a function and yet at
// no instruction, or nothing describes its function.
bool code_doubts_place(struct code code, place at, enum doubt *doubt);

// The call that returns to the instruction at `at`, or NOWHERE.
place code_call_before(struct code code, place at);

// Whether the instructions from `first` to `last` can have run with no branch taken between them.
enum range_fate code_range_fate(struct code code, place first, place last);

// A guess from the shape of the code alone: the first two instructions of a function, a return, or
// the instruction before a return.
bool code_in_prolog_or_epilog(struct code code, place at);
