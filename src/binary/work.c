#include "binary/work.h"

#include "binary/internal.h"

#include <Zydis/Zydis.h>

static enum work_kind x86_fixed_kind(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return WORK_NONE;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return WORK_TRAP;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        return WORK_STACK;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_DIVSD:
    case ZYDIS_MNEMONIC_DIVSS:
    case ZYDIS_MNEMONIC_SQRTSD:
    case ZYDIS_MNEMONIC_SQRTSS:
    case ZYDIS_MNEMONIC_VDIVSD:
    case ZYDIS_MNEMONIC_VDIVSS:
    case ZYDIS_MNEMONIC_VSQRTSD:
    case ZYDIS_MNEMONIC_VSQRTSS:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_SYSCALL:
        return WORK_SLOW;
    default:
        return instruction->attributes & (ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_REP)
                   ? WORK_SLOW
                   : WORK_SIMPLE;
    }
}

// Position-independent code has `lea table(%rip), %rcx`, and other code `jmp *table(,%rax,8)`.
static struct work x86_memory_work(const ZydisDecodedOperand *operand, uint64_t next)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool fixed = memory->base == ZYDIS_REGISTER_RIP;
    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN)
        return (struct work){WORK_SIMPLE, {fixed ? next + memory->disp.value : 0, true}};
    if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
        return (struct work){.kind = WORK_STORE};
    if (memory->base == ZYDIS_REGISTER_NONE && memory->scale == sizeof(uint64_t))
        return (struct work){WORK_LOAD, {memory->disp.value, false}};
    bool local = fixed || memory->base == ZYDIS_REGISTER_RSP || memory->base == ZYDIS_REGISTER_RBP;
    return (struct work){.kind = local && !memory->index ? WORK_LOAD_LOCAL : WORK_LOAD};
}

static struct work x86_work(struct bytes code, uint64_t address)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction found;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &found, operands)))
        return (struct work){.kind = WORK_SIMPLE};
    struct work work = {.kind = x86_fixed_kind(&found)};
    if (work.kind != WORK_SIMPLE)
        return work;
    for (size_t i = 0; i < found.operand_count_visible; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return x86_memory_work(&operands[i], address + found.length);
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value) > 64)
            work.kind = WORK_VECTOR;
    }
    return work;
}

// The first form that matches decides.
static const struct word_form {
    uint32_t mask, bits;
    enum work_kind kind;
} aarch64_forms[] = {
    {0xffffffff, 0xd503201f, WORK_NONE},       // nop
    {0xffff0000, 0x00000000, WORK_TRAP},       // udf
    {0xffe0001f, 0xd4200000, WORK_TRAP},       // brk
    {0xffe0001f, 0xd4000001, WORK_SLOW},       // svc
    {0x7fe0f800, 0x1ac00800, WORK_SLOW},       // udiv, sdiv
    {0xff20fc00, 0x1e201800, WORK_SLOW},       // fdiv
    {0x3a0003e0, 0x280003e0, WORK_STACK},      // ldp and stp at sp
    {0x0a4003e0, 0x084003e0, WORK_LOAD_LOCAL}, // Other loads at sp
    {0x0a400000, 0x08400000, WORK_LOAD},
    {0x3f800000, 0x39800000, WORK_LOAD}, // ldrsb, ldrsh, ldrsw with an unsigned offset
    {0x3f800000, 0x38800000, WORK_LOAD}, // The same in their other forms
    {0x0a000000, 0x08000000, WORK_STORE},
    {0x0e000000, 0x0e000000, WORK_VECTOR},
};

static struct work aarch64_work(struct bytes code)
{
    struct cursor c = cursor_at(code, 0);
    uint32_t word = cursor_u32(&c);
    for (size_t i = 0; i < COUNT_OF(aarch64_forms); i++)
        if ((word & aarch64_forms[i].mask) == aarch64_forms[i].bits)
            return (struct work){.kind = aarch64_forms[i].kind};
    return (struct work){.kind = WORK_SIMPLE};
}

struct work binary_work(const struct binary *binary, uint64_t address)
{
    struct bytes code = code_bytes(section_at(binary, address), address);
    return binary->info.architecture == ARCHITECTURE_AARCH64 ? aarch64_work(code)
                                                             : x86_work(code, address);
}

bool binary_next_table_target(const struct binary *binary, struct jump_table table,
                              uint64_t *entry_address, uint64_t *target)
{
    for (size_t i = 0; i < binary->elf.segments.count; i++) {
        const Elf64_Phdr *segment = &binary->elf.segments.items[i];
        uint64_t offset = *entry_address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
            continue;
        struct cursor c =
            cursor_at(bytes_from(binary->elf.input.bytes, segment->p_offset + offset), 0);
        *target = table.relative ? table.address + (int32_t)cursor_u32(&c) : cursor_u64(&c);
        *entry_address += c.pos;
        return !c.overrun;
    }
    return false;
}
