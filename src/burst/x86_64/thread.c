#include "burst/cpu.h"
#include "burst/system.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
    LONG_MODE_SEGMENT = 0x33,
    ENABLED_FEATURES = 464, // Where ptrace puts XCR0, in bytes that the CPU leaves to software.
};

long call_system(long number, const long arguments[6])
{
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

bool cpu_read_thread(pid_t tid, struct thread_state *out)
{
    if (SYSTEM_CALL(ptrace, PTRACE_GETREGS, tid, 0, (long)&out->registers) ||
        out->registers.cs != LONG_MODE_SEGMENT)
        return false;
    out->vector_features = 0;
    struct iovec area = {out->vectors, sizeof out->vectors};
    if (SYSTEM_CALL(ptrace, PTRACE_GETREGSET, tid, NT_X86_XSTATE, (long)&area))
        return !SYSTEM_CALL(ptrace, PTRACE_GETFPREGS, tid, 0, (long)out->vectors);
    memcpy(&out->vector_features, out->vectors + ENABLED_FEATURES, sizeof out->vector_features);
    return true;
}

struct cfi_frame cpu_innermost_frame(const struct thread_state *thread)
{
    const struct user_regs_struct *r = &thread->registers;
    return (struct cfi_frame){.pc = r->rip,
                              .known = 0xffff,
                              .registers = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp,
                                            r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13,
                                            r->r14, r->r15}};
}

bool cpu_returning_call(const struct thread_state *thread, struct system_call *out)
{
    const struct user_regs_struct *r = &thread->registers;
    *out = (struct system_call){
        (long)r->orig_rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}, (long)r->rax};
    return out->number >= 0;
}

bool cpu_return_from_call(pid_t tid, const struct thread_state *thread, long result)
{
    struct user_regs_struct r = thread->registers;
    r.rax = (uint64_t)result;
    return !SYSTEM_CALL(ptrace, PTRACE_SETREGS, tid, 0, (long)&r);
}

bool cpu_start_call(pid_t tid, const struct thread_state *thread, uint64_t after,
                    const struct system_call *call)
{
    struct user_regs_struct r = thread->registers;
    r.rip = after - (sizeof CPU_CALL_INSTRUCTION - 1);
    r.orig_rax = UINT64_MAX; // Else the kernel might restart the call before.
    r.rax = (uint64_t)call->number;
    r.rdi = call->arguments[0];
    r.rsi = call->arguments[1];
    r.rdx = call->arguments[2];
    r.r10 = call->arguments[3];
    r.r8 = call->arguments[4];
    r.r9 = call->arguments[5];
    return !SYSTEM_CALL(ptrace, PTRACE_SETREGS, tid, 0, (long)&r);
}
