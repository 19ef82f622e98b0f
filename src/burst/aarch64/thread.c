#include "burst/cpu.h"
#include "burst/system.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

long call_system(long number, const long arguments[6])
{
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
}

// A 32-bit thread has a smaller set of registers.
bool cpu_read_thread(pid_t tid, struct thread_state *out)
{
    struct iovec area = {&out->registers, sizeof out->registers};
    return !SYSTEM_CALL(ptrace, PTRACE_GETREGSET, tid, NT_PRSTATUS, (long)&area) &&
           area.iov_len == sizeof out->registers;
}

struct cfi_frame cpu_innermost_frame(const struct thread_state *thread)
{
    struct cfi_frame frame = {.pc = thread->registers.pc, .known = UINT32_MAX};
    memcpy(frame.registers, thread->registers.regs, sizeof thread->registers.regs);
    frame.registers[CFI_AARCH64_SP] = thread->registers.sp;
    return frame;
}

// The result overwrites the first argument, which ptrace does not give back. So no call can be
// repeated, and threads are stopped only in user code.
bool cpu_returning_call(const struct thread_state *thread, struct system_call *out)
{
    (void)thread, (void)out;
    return false;
}

bool cpu_return_from_call(pid_t tid, const struct thread_state *thread, long result)
{
    (void)tid, (void)thread, (void)result;
    return false;
}

bool cpu_start_call(pid_t tid, const struct thread_state *thread, uint64_t after,
                    const struct system_call *call)
{
    struct user_regs_struct registers = thread->registers;
    registers.pc = after - (sizeof CPU_CALL_INSTRUCTION - 1);
    registers.regs[8] = (uint64_t)call->number;
    memcpy(registers.regs, call->arguments, sizeof call->arguments);
    struct iovec area = {&registers, sizeof registers};
    return !SYSTEM_CALL(ptrace, PTRACE_SETREGSET, tid, NT_PRSTATUS, (long)&area);
}
