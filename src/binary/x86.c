// x86-64 instructions, through Zydis, with the boundaries that LLVM's disassembler draws.
#include "binary/decoder.h"

#include <Zydis/Zydis.h>

enum { LOCK = 0xf0, REPNE = 0xf2, REP = 0xf3, NOP = 0x90 };

// LLVM takes a leading `lock`, `xacquire` or `xrelease` for an instruction of its own. Line-based
// totals count instructions, so we must too.
static bool starts_with_separate_prefix(struct bytes code)
{
    uint8_t first = code.data[0];
    if (first == LOCK)
        return true;
    if ((first != REPNE && first != REP) || code.size < 2)
        return false;
    uint8_t next = code.data[1];
    bool is_pause = first == REP && next == NOP;
    bool exchanges = next == 0x86 || next == 0x87 || (next & 0xf8) == NOP;
    bool stores = next == 0x88 || next == 0x89 || next == 0xc6 || next == 0xc7;
    return next == LOCK || (exchanges && !is_pause) || (stores && first == REP);
}

static uint8_t shape_length(const ZydisDecodedInstruction *instruction)
{
    if (instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW) // Its opcode comes last.
        return 0;
    if (instruction->raw.disp.size)
        return instruction->raw.disp.offset;
    return instruction->raw.imm[0].size ? instruction->raw.imm[0].offset : instruction->length;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
        return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return instruction->raw.imm[0].is_relative ? INSTRUCTION_DIRECT_JUMP
                                                   : INSTRUCTION_INDIRECT_JUMP;
    default:
        return instruction->raw.imm[0].is_relative ? INSTRUCTION_CONDITIONAL_JUMP
                                                   : INSTRUCTION_PLAIN;
    }
}

struct decoded x86_decode(struct bytes code)
{
    if (starts_with_separate_prefix(code))
        return (struct decoded){.instruction = {INSTRUCTION_PLAIN, 1}};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisDecodedInstruction found;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &found)))
        return (struct decoded){.instruction = {INSTRUCTION_NONE, 1}};
    struct decoded decoded = {.instruction = {(uint8_t)kind_of(&found), found.length},
                              .shape_length = shape_length(&found),
                              .has_target = found.raw.imm[0].is_relative};
    if (decoded.has_target)
        decoded.displacement = found.length + found.raw.imm[0].value.s;
    return decoded;
}

// A slot holds a shape above the kind and the length. The shape is its bytes under a leading 1.
enum { LONGEST_SHAPE = 5, LONGEST_INSTRUCTION = 15, SHAPE_SHIFT = 16 };

static uint64_t shape_of(struct bytes code, unsigned length)
{
    uint64_t bytes;
    memcpy(&bytes, code.data, sizeof bytes);
    uint64_t leading_one = (uint64_t)1 << 8 * length;
    return leading_one | (bytes & (leading_one - 1));
}

static _Atomic uint64_t *slot_for(struct x86_memo *memo, uint64_t shape)
{
    return &memo->slots[shape * 0x9e3779b97f4a7c15 >> (64 - X86_MEMO_BITS)];
}

// Compilers use a few thousand shapes over and over. No shape is the start of another, as a decoder
// reads from left to right, so the first that matches is the one.
struct instruction x86_classify(struct x86_memo *memo, struct bytes code)
{
    if (code.size < LONGEST_INSTRUCTION)
        return x86_decode(code).instruction;
    for (unsigned length = 1; length <= LONGEST_SHAPE; length++) {
        uint64_t shape = shape_of(code, length);
        uint64_t slot = atomic_load_explicit(slot_for(memo, shape), memory_order_relaxed);
        if (slot >> SHAPE_SHIFT == shape)
            return (struct instruction){(uint8_t)(slot >> 8), (uint8_t)slot};
    }
    struct decoded decoded = x86_decode(code);
    struct instruction found = decoded.instruction;
    if (decoded.shape_length && decoded.shape_length <= LONGEST_SHAPE) {
        uint64_t shape = shape_of(code, decoded.shape_length);
        atomic_store_explicit(slot_for(memo, shape),
                              shape << SHAPE_SHIFT | (uint64_t)found.kind << 8 | found.length,
                              memory_order_relaxed);
    }
    return found;
}

void x86_spell(struct bytes code, uint64_t address, struct buffer *out)
{
    ZydisDisassembledInstruction found;
    if (ZYAN_FAILED(ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, address, code.data, code.size,
                                        &found))) {
        uint8_t prefix = code.data[0]; // Alone, it is no instruction to Zydis.
        buffer_text(out, prefix == LOCK ? "lock" : prefix == REP ? "xrelease" : "xacquire");
        return;
    }
    char *space = strchr(found.text, ' ');
    if (space)
        *space = '\t';
    buffer_text(out, found.text);
}
