#include "agent/signal_frame.h"

#include "base/numbers.h"

#include <signal.h>

enum {
    LONG_MODE_SEGMENT = 0x33,
    FRAME_FEATURES = 464, // Where the kernel puts its struct _fpx_sw_bytes.
};

bool signal_read_thread(const mcontext_t *context, struct thread_state *out)
{
    const unsigned long long *r = (const unsigned long long *)context->gregs;
    out->registers = (struct user_regs_struct){.rax = r[REG_RAX],
                                               .rcx = r[REG_RCX],
                                               .rdx = r[REG_RDX],
                                               .rbx = r[REG_RBX],
                                               .rsp = r[REG_RSP],
                                               .rbp = r[REG_RBP],
                                               .rsi = r[REG_RSI],
                                               .rdi = r[REG_RDI],
                                               .r8 = r[REG_R8],
                                               .r9 = r[REG_R9],
                                               .r10 = r[REG_R10],
                                               .r11 = r[REG_R11],
                                               .r12 = r[REG_R12],
                                               .r13 = r[REG_R13],
                                               .r14 = r[REG_R14],
                                               .r15 = r[REG_R15],
                                               .rip = r[REG_RIP],
                                               .eflags = r[REG_EFL],
                                               .fs_base = (uint64_t)__builtin_thread_pointer()};
    struct _fpx_sw_bytes frame;
    memcpy(&frame, (const char *)context->fpregs + FRAME_FEATURES, sizeof frame);
    bool has_xsave = frame.magic1 == FP_XSTATE_MAGIC1;
    out->vector_features = has_xsave ? frame.xstate_bv : 0;
    memcpy(out->vectors, context->fpregs,
           has_xsave ? MIN(frame.xstate_size, sizeof out->vectors) : sizeof *context->fpregs);
    return (uint16_t)r[REG_CSGSFS] == LONG_MODE_SEGMENT;
}
