#include "burst/x86_64/emit.h"

enum { REX = 0x40, REX_W = 0x48, RIP_RELATIVE = 5, WITH_SIB = 4 };

void emit_bytes(struct emitter *e, const void *bytes, size_t size)
{
    // Byte by byte: a string instruction is slow to start, and slower on pages that hold code.
    for (size_t i = 0; i < size; i++)
        *(volatile uint8_t *)e->at++ = ((const uint8_t *)bytes)[i];
}

static void emit_u32(struct emitter *e, uint32_t value)
{
    emit_bytes(e, &value, sizeof value);
}

// The last four bytes of an instruction that reaches `target` by its distance.
static void emit_distance(struct emitter *e, const void *target)
{
    emit_u32(e, (uint32_t)((uintptr_t)target - (uintptr_t)(e->at + 4)));
}

static uint8_t modrm(unsigned mod, unsigned reg, unsigned rm)
{
    return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static uint8_t rex_w(unsigned reg, unsigned index, unsigned base)
{
    return (uint8_t)(REX_W | (reg >> 3 & 1) << 2 | (index >> 3 & 1) << 1 | (base >> 3 & 1));
}

static void emit_with_register(struct emitter *e, uint8_t opcode, uint8_t number)
{
    if (number >= 8)
        EMIT(e, REX | 1);
    EMIT(e, opcode | (number & 7));
}

void emit_push(struct emitter *e, uint8_t number)
{
    emit_with_register(e, 0x50, number);
}

void emit_pop(struct emitter *e, uint8_t number)
{
    emit_with_register(e, 0x58, number);
}

void emit_constant(struct emitter *e, uint8_t number, uint64_t value)
{
    EMIT(e, rex_w(0, 0, number), 0xb8 | (number & 7));
    emit_bytes(e, &value, sizeof value);
}

static void emit_field(struct emitter *e, uint8_t opcode, uint8_t number, const void *field)
{
    EMIT(e, opcode, modrm(0, number, RIP_RELATIVE));
    emit_distance(e, field);
}

void emit_move_field(struct emitter *e, enum register_move move, uint8_t number, const void *field)
{
    EMIT(e, rex_w(number, 0, 0));
    emit_field(e, (uint8_t)move, number, field);
}

void emit_move_through(struct emitter *e, enum register_move move, uint8_t number, uint8_t pointer)
{
    EMIT(e, rex_w(number, 0, pointer), (uint8_t)move, modrm(0, number, pointer));
}

void emit_move_ymm(struct emitter *e, enum register_move move, uint8_t number, const void *field)
{
    EMIT(e, 0xc5, number & 8 ? 0x7e : 0xfe); // vmovdqu
    emit_field(e, move == MOVE_LOAD ? 0x6f : 0x7f, number, field);
}

void emit_move_zmm(struct emitter *e, enum register_move move, uint8_t number, const void *field)
{
    EMIT(e, 0x62, (uint8_t)(0xf1 ^ (number & 8) << 4 ^ (number & 16)), 0xfe, 0x48); // vmovdqu64
    emit_field(e, move == MOVE_LOAD ? 0x6f : 0x7f, number, field);
}

void emit_move_mask(struct emitter *e, enum register_move move, uint8_t number, const void *field)
{
    EMIT(e, 0xc5, 0xf8); // kmovw
    emit_field(e, move == MOVE_LOAD ? 0x90 : 0x91, number, field);
}

void emit_address(struct emitter *e, uint8_t scratch, struct operand operand)
{
    uint8_t base = operand.base, index = operand.index == NO_REGISTER ? RSP : operand.index;
    if (base == NO_REGISTER && operand.index == NO_REGISTER && !operand.short_address) {
        emit_constant(e, scratch, operand.displacement);
        return;
    }
    if (base == RSP) {
        emit_move_field(e, MOVE_LOAD, scratch, &e->machine->registers[RSP]);
        base = scratch;
    }
    if (operand.short_address)
        EMIT(e, 0x67);
    // lea, always in the longest form. There, rsp means no index, and rbp with mod 0 no base.
    bool has_base = base != NO_REGISTER;
    unsigned shift = operand.scale ? (unsigned)__builtin_ctz(operand.scale) : 0;
    EMIT(e, rex_w(scratch, index, base), 0x8d, modrm(has_base ? 2 : 0, scratch, WITH_SIB),
         modrm(shift, index, has_base ? base : RBP));
    emit_u32(e, (uint32_t)operand.displacement);
}

static void emit_swap_with_rax(struct emitter *e, uint8_t number)
{
    if (number != RAX)
        EMIT(e, rex_w(0, 0, number), 0x90 | (number & 7));
}

void emit_locate(struct emitter *e, uint8_t scratch, uint32_t access, bool thread_local)
{
    emit_swap_with_rax(e, scratch);
    EMIT(e, 0x68); // push
    emit_u32(e, access);
    EMIT(e, 0xe8); // call
    emit_distance(e, machine_routine(e->machine,
                                     thread_local ? machine_locate_thread_local : machine_locate));
    emit_swap_with_rax(e, scratch);
}

void emit_exit(struct emitter *e, const struct exit *exit)
{
    enum { PUSH_AND_JUMP = 10 };
    uint8_t *place = e->at + PUSH_AND_JUMP;
    place += -(uintptr_t)place % _Alignof(struct exit);
    EMIT(e, 0x68); // push
    emit_u32(e, (uint32_t)(place - e->machine->code));
    EMIT(e, 0xe9); // jmp
    emit_distance(e, machine_routine(e->machine, machine_leave));
    *(struct exit *)place = *exit;
    e->at = place + sizeof *exit;
}
