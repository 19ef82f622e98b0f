// A stopped thread on x86-64.
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/user.h>

enum {
    CPU_RUNS_AHEAD = 1,
    CPU_ELF_MACHINE = EM_X86_64,
    CPU_CFI_MACHINE = CFI_X86_64,
    CPU_CFI_FP = CFI_X86_64_FP,
    CPU_CFI_SP = CFI_X86_64_SP,
    CPU_RED_ZONE = 128,
};

#define CPU_CALL_INSTRUCTION "\x0f\x05"

struct thread_state {
    struct user_regs_struct registers;
    uint64_t vector_features;           // That `vectors` may hold; 0 if it is as fxsave leaves it.
    _Alignas(64) uint8_t vectors[2688]; // As xsave leaves them, up to AVX-512.
};
