// The boundary behind which the recorder keeps all that is particular to a CPU. A folder for each
// defines what is declared here, and burst_run().
#pragma once

#include "cfi/cfi.h"

#include <sys/types.h>

// Each defines `struct thread_state`, CPU_RUNS_AHEAD, CPU_ELF_MACHINE and CPU_CFI_MACHINE.
#ifdef __x86_64__
#include "burst/x86_64/thread.h"
#elif defined(__aarch64__)
#include "burst/aarch64/thread.h"
#else
#error "csprof is for x86-64 and AArch64"
#endif

// Learns what this CPU can run. Call it once, before any burst. False if bursts are impossible.
bool cpu_probe(void);

// Reads a thread that the caller holds by ptrace. False if it has gone, or runs 32-bit code.
bool cpu_read_thread(pid_t tid, struct thread_state *out);

struct cfi_frame cpu_innermost_frame(const struct thread_state *thread);

struct system_call {
    long number;
    uint64_t arguments[6];
    long result;
};

// The call that a held thread is returning from. False if there is none, or the CPU cannot tell.
bool cpu_returning_call(const struct thread_state *thread, struct system_call *out);

// Where cpu_returning_call() can tell, these two change a held thread. The first puts `thread`
// back with another result. The second makes it call the system, by the instruction that ends at
// `after`.
bool cpu_return_from_call(pid_t tid, const struct thread_state *thread, long result);
bool cpu_start_call(pid_t tid, const struct thread_state *thread, uint64_t after,
                    const struct system_call *call);
