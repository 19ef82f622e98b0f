// The machine code of one build by function, from its symbols, as the user's own build may have no
// debug information.
#pragma once

#include "binary/binary.h"
#include "elf/elf_file.h"

// Replaces `stem` by the name that a function's copies and parts have in common, in any build.
void function_stem(struct buffer *stem, const char *symbol);

struct code_piece {
    uint64_t address, size;
    const struct name *stem;
    bool is_cold; // It was split off from its function.
};

// A zeroed one is empty, and so is that of a stripped file.
struct built_code {
    struct binary *binary;
    struct names stems;
    VEC(struct code_piece) pieces; // By address.
};

// Release `*code` whether or not this succeeds.
MUST_CHECK struct error *built_code_open(struct built_code *code, const char *path,
                                         const struct binary_options *options);
void built_code_close(struct built_code *code);

static inline bool built_code_has(const struct built_code *code, const struct name *stem)
{
    return names_find(&code->stems, stem->text, stem->length);
}

// All zero for a function that has no code of its own.
struct function_code {
    uint64_t size, cold_size;
    uint64_t calls;       // Instructions, with the jumps to other functions.
    struct names callees; // The stems of the direct ones.
};

// Release `out->callees`, which starts zeroed, whether or not this succeeds.
MUST_CHECK struct error *built_code_describe(const struct built_code *code, const struct name *stem,
                                             struct function_code *out);
