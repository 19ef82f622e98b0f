// What we need to know of one machine instruction.
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"

struct decoded {
    struct instruction instruction; // INSTRUCTION_NONE if the bytes are unknown; never length 0.
    uint8_t shape_length; // The bytes before any displacement or immediate; 0 if those matter too.
    bool has_target;
    int64_t displacement; // Of a direct call or jump, from the instruction's start.
};

// `code` is not empty, and runs on to the end of its section.
struct decoded x86_decode(struct bytes code);
struct decoded aarch64_decode(struct bytes code);

enum { X86_MEMO_BITS = 13 };

// The instructions seen so far, by the bytes that settle their kind and length. A zeroed memo is
// empty, and threads may share one.
struct x86_memo {
    _Atomic uint64_t slots[1 << X86_MEMO_BITS];
};

// The `instruction` that x86_decode() gives, several times as fast.
struct instruction x86_classify(struct x86_memo *memo, struct bytes code);

// Appends the assembly text of one known instruction, which is all of `code`.
void x86_spell(struct bytes code, uint64_t address, struct buffer *out);
void aarch64_spell(struct bytes code, uint64_t address, struct buffer *out);
