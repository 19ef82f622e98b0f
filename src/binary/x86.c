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
    struct decoded decoded = {
        {(uint8_t)kind_of(&found), found.length}, found.raw.imm[0].is_relative, 0};
    if (decoded.has_target)
        decoded.displacement = found.length + found.raw.imm[0].value.s;
    return decoded;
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
