// A stopped thread on AArch64.
#pragma once

#include <elf.h>
#include <sys/user.h>

enum {
    CPU_RUNS_AHEAD = 0,
    CPU_ELF_MACHINE = EM_AARCH64,
    CPU_CFI_MACHINE = CFI_AARCH64,
    CPU_CFI_FP = CFI_AARCH64_FP,
    CPU_CFI_SP = CFI_AARCH64_SP,
    CPU_RED_ZONE = 0,
};

#define CPU_CALL_INSTRUCTION "\x01\x00\x00\xd4"

struct thread_state {
    struct user_regs_struct registers;
};
