#include "agent/machine.h"

#include <signal.h>
#include <string.h>

_Static_assert(offsetof(struct machine, flags) == MACHINE_FLAGS &&
                   offsetof(struct machine, agent_sp) == MACHINE_AGENT_SP &&
                   offsetof(struct machine, memory) == MACHINE_MEMORY &&
                   offsetof(struct machine, locate) == MACHINE_LOCATE &&
                   offsetof(struct machine, code) == MACHINE_SIZE && sizeof(struct page) == 32 &&
                   offsetof(struct memory, slots) == 0 && MEMORY_SLOTS == 1024,
               "machine.S knows these layouts");

enum {
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_OVERFLOW = 1 << 11,
    FLAG_ALIGNMENT_CHECK = 1 << 18,
    LONG_MODE_SEGMENT = 0x33,
    SSE_EXCEPTION_MASKS = 0x1f80,
    X87_EXCEPTION_MASKS = 0x3f,
    X87_TO_AVX512 = 0xe7,        // The parts of the xsave area that a burst uses.
    SIGNAL_FRAME_FEATURES = 464, // Where the kernel puts its struct _fpx_sw_bytes.
};

void machine_init(struct machine *machine, struct memory *memory)
{
    machine->memory = memory;
    machine->locate = memory_locate;
    memcpy(machine->code, machine_routines,
           (size_t)(machine_routine(machine, machine_routines_end) - machine->code));
}

bool machine_sse_traps(uint64_t control)
{
    return ~control & SSE_EXCEPTION_MASKS;
}

bool machine_x87_traps(uint64_t control)
{
    return ~control & X87_EXCEPTION_MASKS;
}

static void load_vectors(const struct machine *machine, const void *area)
{
    if (machine->vector_features)
        __asm__ volatile("xrstor64 (%0)" ::"r"(area), "a"(machine->vector_features), "d"(0)
                         : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" ::"r"(area) : "memory");
}

void machine_restore_vectors(struct machine *machine)
{
    if (!--machine->vector_saves)
        load_vectors(machine, machine->saved_vectors);
}

void machine_save_vectors(struct machine *machine)
{
    void *area = machine->saved_vectors;
    if (machine->vector_saves++)
        return;
    if (machine->vector_features)
        __asm__ volatile("xsave64 (%0)" ::"r"(area), "a"(machine->vector_features), "d"(0)
                         : "memory");
    else
        __asm__ volatile("fxsave64 (%0)" ::"r"(area) : "memory");
}

bool machine_load(struct machine *machine, const mcontext_t *thread)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    uint64_t flags = (uint64_t)thread->gregs[REG_EFL];
    if (flags & (FLAG_TRAP | FLAG_DIRECTION | FLAG_ALIGNMENT_CHECK) ||
        (uint16_t)thread->gregs[REG_CSGSFS] != LONG_MODE_SEGMENT)
        return false;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        machine->registers[i] = (uint64_t)thread->gregs[places[i]];
    machine->flags = (flags & 0xff) << 8 | !!(flags & FLAG_OVERFLOW);

    struct _fpx_sw_bytes frame;
    memcpy(&frame, (const char *)thread->fpregs + SIGNAL_FRAME_FEATURES, sizeof frame);
    machine->vector_features =
        frame.magic1 == FP_XSTATE_MAGIC1 ? frame.xstate_bv & X87_TO_AVX512 : 0;
    load_vectors(machine, thread->fpregs);
    return true;
}
