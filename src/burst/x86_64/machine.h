// The copy of a thread's registers that a burst runs on, and the ways in and out of translated
// code. While that code runs, the copy is in the real registers, except for the stack pointer.
#pragma once

// Offsets in struct machine, for machine.S.
#define MACHINE_FLAGS 128
#define MACHINE_OWN_SP 136
#define MACHINE_MEMORY 144
#define MACHINE_LOCATE 152
#define MACHINE_THREAD_POINTER 160
#define MACHINE_SIZE 4096

#ifndef __ASSEMBLER__

#include "burst/cpu.h"
#include "burst/memory.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16, NO_REGISTER = 16 };

enum { CODE_SIZE = 16 << 20, VECTOR_SIZE = 64 };

struct machine {
    uint64_t registers[REGISTER_COUNT];
    uint64_t flags; // As `lahf; seto %al` leave them in %ax.
    uint64_t own_sp;
    struct memory *memory;
    void *(*locate)(struct memory *, uint64_t, size_t, bool);
    uint64_t thread_pointer;
    uint64_t parked_sp; // Our own, while an instruction uses the program's.
    struct {
        uint8_t data[VECTOR_SIZE], indices[VECTOR_SIZE], mask[VECTOR_SIZE];
    } gather;
    // A copy of machine.S's routines, which reach the fields above by their distance; then blocks.
    _Alignas(MACHINE_SIZE) uint8_t code[CODE_SIZE];
};

// The value base + index * scale + displacement, or what memory holds there.
struct operand {
    uint64_t displacement;
    uint8_t base, index, scale, size;
    bool in_memory, thread_local, short_address;
};

enum exit_kind {
    EXIT_STOP, // The burst cannot know what happens next.
    EXIT_SYSTEM_CALL,
    EXIT_BLOCK_END,
    EXIT_CONDITIONAL,
    EXIT_JUMP,
    EXIT_CALL,
    EXIT_RETURN, // The operand is the number of further bytes to pop.
    // These are carried out or checked, and the block goes on.
    EXIT_PUSH,
    EXIT_LEAVE,
    EXIT_COPY_STRING,
    EXIT_FILL_STRING,
    EXIT_GATHER,
    EXIT_SCATTER,
    EXIT_CHECK_DIVIDE,
    EXIT_CHECK_SIGNED_DIVIDE,
    EXIT_CHECK_SSE_CONTROL,
    EXIT_CHECK_X87_CONTROL,
};

// Why translated code came back. It lies in the code, which goes on right after it.
struct exit {
    uint64_t address; // Of the program's instruction.
    struct operand operand;
    uint8_t kind; // An enum exit_kind.
    uint8_t length;
    uint16_t time;             // Estimated, since the block's start; see instruction_time().
    uint8_t clock_reads;       // Likewise since the block's start.
    bool repeated;             // For strings.
    uint8_t lanes, index_size; // For gathers and scatters,
    bool mask_of_bits;         // whose mask is otherwise a vector of signs.
};

// What translated code pushes before it calls machine_locate.
static inline uint32_t machine_access(unsigned size, unsigned alignment, bool write)
{
    return (size - 1) | (alignment - 1) << 8 | (uint32_t)write << 16;
}

// The routines of machine.S. They run only from their copy.
extern const uint8_t machine_routines[], machine_leave[], machine_locate[],
    machine_locate_thread_local[], machine_routines_end[];

static inline uint8_t *machine_routine(struct machine *machine, const uint8_t *routine)
{
    return machine->code + ((uintptr_t)routine - (uintptr_t)machine_routines);
}

// Runs translated code up to its next exit. NULL if an access to memory failed.
static inline const struct exit *machine_run(struct machine *machine, const void *code)
{
    return ((const struct exit *(*)(const void *))(uintptr_t)machine->code)(code);
}

// `machine` must be zeroed.
void machine_init(struct machine *machine, struct memory *memory);

// Takes the registers of a stopped thread. False if it is in a state that we cannot run.
bool machine_load(struct machine *machine, const struct thread_state *thread);

// The registers as they are now, for unwinding from `pc`.
struct cfi_frame machine_frame(const struct machine *machine, uint64_t pc);

#endif
