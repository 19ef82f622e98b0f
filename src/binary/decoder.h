// What we need to know of one machine instruction.
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"

struct decoded {
    struct instruction instruction; // INSTRUCTION_NONE if the bytes are unknown; never length 0.
    bool has_target;
    int64_t displacement; // Of a direct call or jump, from the instruction's start.
};

// `code` is not empty, and runs on to the end of its section.
struct decoded x86_decode(struct bytes code);
struct decoded aarch64_decode(struct bytes code);

// Appends the assembly text of one known instruction, which is all of `code`.
void x86_spell(struct bytes code, uint64_t address, struct buffer *out);
void aarch64_spell(struct bytes code, uint64_t address, struct buffer *out);
