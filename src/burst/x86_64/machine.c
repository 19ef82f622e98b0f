#include "burst/x86_64/machine.h"

#include <string.h>

_Static_assert(offsetof(struct machine, flags) == MACHINE_FLAGS &&
                   offsetof(struct machine, own_sp) == MACHINE_OWN_SP &&
                   offsetof(struct machine, memory) == MACHINE_MEMORY &&
                   offsetof(struct machine, locate) == MACHINE_LOCATE &&
                   offsetof(struct machine, thread_pointer) == MACHINE_THREAD_POINTER &&
                   offsetof(struct machine, code) == MACHINE_SIZE && sizeof(struct page) == 32 &&
                   offsetof(struct memory, slots) == 0 && MEMORY_SLOTS == 1024,
               "machine.S knows these layouts");

enum {
    FLAG_TRAP = 1 << 8,
    FLAG_DIRECTION = 1 << 10,
    FLAG_OVERFLOW = 1 << 11,
    FLAG_ALIGNMENT_CHECK = 1 << 18,
};

void machine_init(struct machine *machine, struct memory *memory)
{
    machine->memory = memory;
    machine->locate = memory_locate;
    memcpy(machine->code, machine_routines,
           (size_t)(machine_routine(machine, machine_routines_end) - machine->code));
}

bool machine_load(struct machine *machine, const struct thread_state *thread)
{
    const struct user_regs_struct *r = &thread->registers;
    if (r->eflags & (FLAG_TRAP | FLAG_DIRECTION | FLAG_ALIGNMENT_CHECK))
        return false;
    const uint64_t values[REGISTER_COUNT] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp,
                                             r->rsi, r->rdi, r->r8,  r->r9,  r->r10, r->r11,
                                             r->r12, r->r13, r->r14, r->r15};
    memcpy(machine->registers, values, sizeof values);
    machine->flags = (r->eflags & 0xff) << 8 | !!(r->eflags & FLAG_OVERFLOW);
    machine->thread_pointer = r->fs_base;
    return true;
}

struct cfi_frame machine_frame(const struct machine *machine, uint64_t pc)
{
    static const uint8_t dwarf_order[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP};
    struct cfi_frame frame = {.pc = pc, .known = (1 << REGISTER_COUNT) - 1};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        frame.registers[i] = machine->registers[i < sizeof dwarf_order ? dwarf_order[i] : i];
    return frame;
}
