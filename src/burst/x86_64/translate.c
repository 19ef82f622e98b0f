// An instruction that only computes is copied, so the CPU itself gives its result, for integers and
// vectors alike. If it has a memory operand, that is pointed at the private copy of the page:
//
//     add %ecx, 8(%rbx)        push %rax              a register that the instruction does not use
//                              lea 8(%rbx), %rax
//                              push $WRITE_4_BYTES
//                              call machine_locate
//                              add %ecx, (%rax)
//                              pop %rax
//
// A taken branch, and the few instructions that cannot be treated so, become exits.
#include "burst/x86_64/translate.h"

#include "burst/x86_64/instruction.h"

#include <string.h>

enum { MAX_INSTRUCTIONS = 24 };

struct translator {
    struct emitter *e;
    struct full_instruction d;
    struct exit exit; // What an exit at this instruction says, apart from its kind.
};

static struct operand constant(uint64_t value)
{
    return (struct operand){.displacement = value, .base = NO_REGISTER, .index = NO_REGISTER};
}

// False for the few operands that `struct operand` cannot express.
static bool describe(const struct full_instruction *d, const ZydisDecodedOperand *from,
                     struct operand *out)
{
    uint64_t next = d->address + d->info.length;
    *out = constant(0);
    out->size = (uint8_t)(from->size / 8);
    switch (from->type) {
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        out->displacement = from->imm.value.u + (from->imm.is_relative ? next : 0);
        return true;
    case ZYDIS_OPERAND_TYPE_REGISTER:
        out->base = register_number(from->reg.value);
        return out->base != NO_REGISTER &&
               (from->reg.value < ZYDIS_REGISTER_AH || from->reg.value > ZYDIS_REGISTER_BH);
    case ZYDIS_OPERAND_TYPE_MEMORY:
        out->in_memory = true;
        out->base = register_number(from->mem.base);
        out->index = register_number(from->mem.index);
        out->scale = from->mem.scale;
        out->displacement = (uint64_t)from->mem.disp.value;
        if (from->mem.base == ZYDIS_REGISTER_RIP || from->mem.base == ZYDIS_REGISTER_EIP)
            out->displacement += next;
        out->thread_local = from->mem.segment == ZYDIS_REGISTER_FS;
        out->short_address = d->info.address_width != 64;
        return from->mem.segment != ZYDIS_REGISTER_GS;
    default:
        return false;
    }
}

static void exit_for(struct translator *t, enum exit_kind kind)
{
    t->exit.kind = (uint8_t)kind;
    emit_exit(t->e, &t->exit);
}

static bool exit_with_operand(struct translator *t, enum exit_kind kind)
{
    if (!describe(&t->d, &t->d.operands[0], &t->exit.operand))
        return false;
    exit_for(t, kind);
    return true;
}

// The stack pointer is the one register whose real self holds our own value.
static void run_natively(struct translator *t, const uint8_t *bytes, size_t size)
{
    struct machine *machine = t->e->machine;
    if (t->d.names_stack_pointer) {
        emit_move_field(t->e, MOVE_STORE, RSP, &machine->parked_sp);
        emit_move_field(t->e, MOVE_LOAD, RSP, &machine->registers[RSP]);
    }
    emit_bytes(t->e, bytes, size);
    if (t->d.names_stack_pointer) {
        emit_move_field(t->e, MOVE_STORE, RSP, &machine->registers[RSP]);
        emit_move_field(t->e, MOVE_LOAD, RSP, &machine->parked_sp);
    }
}

// Whether the instruction's prefix selects r8 to r15 for the base of its address.
static bool has_high_base(const ZydisDecodedInstruction *info)
{
    switch (info->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return info->raw.vex.size == 3 && !info->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !info->raw.evex.B;
    default:
        return info->attributes & ZYDIS_ATTRIB_HAS_REX && info->raw.rex.B;
    }
}

// The instruction with (%scratch) as its memory operand. Only the ModRM byte needs to change, as
// `scratch` comes from the eight registers that the prefix already selects.
static size_t redirect(const struct full_instruction *d, uint8_t scratch, uint8_t *out)
{
    enum { FS = 0x64, SHORT_ADDRESS = 0x67, LOCK = 0xf0, NO_EFFECT = 0x3e, REG_FIELD = 0x38 };
    const ZydisDecodedInstruction *info = &d->info;
    size_t size = 0;
    for (; size < info->raw.modrm.offset; size++) {
        uint8_t byte = d->bytes[size];
        bool done_with = byte == FS || byte == SHORT_ADDRESS || byte == LOCK;
        out[size] = size < info->raw.prefix_count && done_with ? NO_EFFECT : byte;
    }
    out[size] = (d->bytes[size] & REG_FIELD) | (scratch & 7);
    size++;
    size_t rest = size + !!(info->attributes & ZYDIS_ATTRIB_HAS_SIB) + info->raw.disp.size / 8;
    memcpy(out + size, d->bytes + rest, info->length - rest);
    return size + info->length - rest;
}

static bool translate_access(struct translator *t)
{
    enum { PLAIN_BASES = 0xff & ~(1 << RSP | 1 << RBP) }; // Those two have special encodings.
    const struct full_instruction *d = &t->d;
    uint32_t unused = (has_high_base(&d->info) ? PLAIN_BASES << 8 : PLAIN_BASES) & ~d->registers;
    struct operand operand;
    if (!unused || !describe(d, d->memory, &operand))
        return false;
    uint8_t scratch = (uint8_t)__builtin_ctz(unused), bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    emit_push(t->e, scratch);
    emit_address(t->e, scratch, operand);
    if (d->info.mnemonic != ZYDIS_MNEMONIC_LEA) {
        bool write = d->memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        emit_locate(t->e, scratch, machine_access(operand.size, instruction_alignment(d), write),
                    operand.thread_local);
    }
    run_natively(t, bytes, redirect(d, scratch, bytes));
    emit_pop(t->e, scratch);
    return true;
}

static bool translate_computation(struct translator *t)
{
    const struct full_instruction *d = &t->d;
    if (!instruction_only_computes(d))
        return false;
    if (d->info.mnemonic == ZYDIS_MNEMONIC_LEA && !(d->info.attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        t->d.names_stack_pointer = d->registers >> RSP & 1;
    else if (d->memory)
        return translate_access(t);
    run_natively(t, d->bytes, d->info.length);
    return true;
}

static bool translate_push_or_pop(struct translator *t, bool push)
{
    struct operand value;
    if (t->d.info.operand_width != 64 || !describe(&t->d, &t->d.operands[0], &value))
        return false;
    if (value.in_memory || value.base == NO_REGISTER || value.base == RSP)
        return push && exit_with_operand(t, EXIT_PUSH);
    uint8_t scratch = value.base == RAX ? RCX : RAX;
    struct operand top = {push ? -(uint64_t)8 : 8, .base = RSP, .index = NO_REGISTER};
    emit_push(t->e, scratch);
    emit_address(t->e, scratch, top);
    emit_move_field(t->e, MOVE_STORE, scratch, &t->e->machine->registers[RSP]);
    if (!push)
        emit_address(t->e, scratch,
                     (struct operand){-(uint64_t)8, .base = scratch, .index = NO_REGISTER});
    emit_locate(t->e, scratch, machine_access(8, 1, push), false);
    emit_move_through(t->e, push ? MOVE_STORE : MOVE_LOAD, value.base, scratch);
    emit_pop(t->e, scratch);
    return true;
}

static bool translate_conditional(struct translator *t)
{
    enum { SHORT_JCC = 0x70, SHORT_JUMP = 0xeb, FIRST_LOOP = 0xe0 };
    const ZydisDecodedInstruction *info = &t->d.info;
    if (info->meta.isa_ext != ZYDIS_ISA_EXT_BASE || info->address_width != 64)
        return false;
    if (info->opcode >= FIRST_LOOP) // loop and jrcxz have no opposite.
        EMIT(t->e, info->opcode, 2, SHORT_JUMP, 0);
    else
        EMIT(t->e, SHORT_JCC | ((info->opcode & 15) ^ 1), 0);
    uint8_t *taken = t->e->at;
    exit_with_operand(t, EXIT_CONDITIONAL);
    taken[-1] = (uint8_t)(t->e->at - taken);
    return true;
}

static bool translate_string(struct translator *t)
{
    enum { MOVS = 0xa4, STOS = 0xaa };
    const ZydisDecodedInstruction *info = &t->d.info;
    unsigned operation = info->opcode & ~1U;
    if ((operation != MOVS && operation != STOS) || info->address_width != 64 ||
        info->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT | ZYDIS_ATTRIB_HAS_REPNE))
        return false;
    t->exit.operand.size = info->operand_width / 8;
    t->exit.repeated = info->attributes & ZYDIS_ATTRIB_HAS_REP;
    exit_for(t, operation == MOVS ? EXIT_COPY_STRING : EXIT_FILL_STRING);
    return true;
}

static uint8_t vector_number(ZydisRegister name)
{
    return (uint8_t)ZydisRegisterGetId(name);
}

// The lanes are done one by one, on copies of the three registers. With EVEX the operands are
// data, mask, memory, or the reverse for a scatter; with VEX they are data, memory, mask.
static bool translate_gather(struct translator *t)
{
    const struct full_instruction *d = &t->d;
    bool evex = d->info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    bool scatter = d->memory == &d->operands[0];
    if (!instruction_is_available(d) || !describe(d, d->memory, &t->exit.operand))
        return false;
    const ZydisDecodedOperand *data = &d->operands[scatter ? 2 : 0];
    uint8_t mask = vector_number(d->operands[evex ? 1 : 2].reg.value);
    unsigned element_size = (evex ? d->info.raw.evex.W : d->info.raw.vex.W) ? 8 : 4;
    unsigned index_size = d->info.opcode & 1 ? 8 : 4;
    t->exit.operand.size = (uint8_t)element_size;
    t->exit.index_size = (uint8_t)index_size;
    t->exit.lanes = (uint8_t)(d->info.avx.vector_length / 8 /
                              (element_size > index_size ? element_size : index_size));
    t->exit.mask_of_bits = evex;

    struct machine *machine = t->e->machine;
    void (*move_vector)(struct emitter *, enum register_move, uint8_t, const void *) =
        evex ? emit_move_zmm : emit_move_ymm;
    move_vector(t->e, MOVE_STORE, vector_number(data->reg.value), machine->gather.data);
    move_vector(t->e, MOVE_STORE, vector_number(d->memory->mem.index), machine->gather.indices);
    (evex ? emit_move_mask : emit_move_ymm)(t->e, MOVE_STORE, mask, machine->gather.mask);
    exit_for(t, scatter ? EXIT_SCATTER : EXIT_GATHER);
    move_vector(t->e, MOVE_LOAD, vector_number(data->reg.value), machine->gather.data);
    (evex ? emit_move_mask : emit_move_ymm)(t->e, MOVE_LOAD, mask, machine->gather.mask);
    return true;
}

static bool is_near_branch(const ZydisDecodedInstruction *info)
{
    return (info->meta.branch_type == ZYDIS_BRANCH_TYPE_SHORT ||
            info->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR) &&
           !(info->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !info->raw.rex.W);
}

// False if the code does not go on to the next instruction.
static bool translate_instruction(struct translator *t)
{
    const ZydisDecodedInstruction *info = &t->d.info;
    switch (info->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
    case ZYDIS_MNEMONIC_CALL:
        if (is_near_branch(info))
            exit_with_operand(t, info->mnemonic == ZYDIS_MNEMONIC_JMP ? EXIT_JUMP : EXIT_CALL);
        return false;
    case ZYDIS_MNEMONIC_RET:
        t->exit.operand = constant(info->operand_count_visible ? t->d.operands[0].imm.value.u : 0);
        if (is_near_branch(info))
            exit_for(t, EXIT_RETURN);
        return false;
    case ZYDIS_MNEMONIC_SYSCALL:
        exit_for(t, EXIT_SYSTEM_CALL);
        return false;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP: // The thread will read a later time, but might have read this one.
        run_natively(t, t->d.bytes, info->length);
        t->exit.clock_reads++;
        return true;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        return translate_push_or_pop(t, info->mnemonic == ZYDIS_MNEMONIC_PUSH);
    case ZYDIS_MNEMONIC_LEAVE:
        exit_for(t, EXIT_LEAVE);
        return info->operand_width == 64;
    case ZYDIS_MNEMONIC_DIV:
        return exit_with_operand(t, EXIT_CHECK_DIVIDE) && translate_computation(t);
    case ZYDIS_MNEMONIC_IDIV:
        return exit_with_operand(t, EXIT_CHECK_SIGNED_DIVIDE) && translate_computation(t);
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
        return exit_with_operand(t, EXIT_CHECK_SSE_CONTROL) && translate_computation(t);
    case ZYDIS_MNEMONIC_FLDCW:
        return exit_with_operand(t, EXIT_CHECK_X87_CONTROL) && translate_computation(t);
    default:
        break;
    }
    if (info->meta.category == ZYDIS_CATEGORY_COND_BR)
        return is_near_branch(info) && translate_conditional(t);
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return translate_string(t);
    if (t->d.memory && t->d.memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        return translate_gather(t);
    return instruction_is_hint(&t->d) || translate_computation(t);
}

struct translation translate(struct emitter *e, const uint8_t *source, size_t size,
                             uint64_t address)
{
    struct translator t;
    struct translation result = {0};
    t.e = e;
    t.exit.clock_reads = 0;
    uint16_t time = 0;
    for (size_t count = 0;; count++) {
        size_t at = result.source_size;
        t.exit = (struct exit){address + at, constant(address + at), .time = time,
                               .clock_reads = t.exit.clock_reads};
        if (count == MAX_INSTRUCTIONS ||
            !instruction_decode(source + at, size - at, address + at, &t.d)) {
            exit_for(&t, count ? EXIT_BLOCK_END : EXIT_STOP);
            return result;
        }
        t.exit.length = t.d.info.length;
        t.exit.time = time += (uint16_t)instruction_time(&t.d);
        result.source_size += t.d.info.length;
        result.returns_at_once |= count < 2 && t.d.info.mnemonic == ZYDIS_MNEMONIC_RET;
        t.exit.kind = EXIT_STOP;
        if (!translate_instruction(&t)) {
            if (t.exit.kind < EXIT_JUMP || t.exit.kind > EXIT_RETURN)
                exit_for(&t, EXIT_STOP);
            return result;
        }
    }
}
