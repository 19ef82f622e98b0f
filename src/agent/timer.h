// Each thread's timer, the signal that it sends, and the stack on which that is handled.
//
// The signal is the one that glibc keeps for itself to carry setuid() to every thread. glibc does
// not let a program handle, block or wait for it, so the program cannot see or disturb ours.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum { TICK_SIGNAL = 33 };

// At the top of a thread's signal stack.
struct thread {
    void *(*routine)(void *); // What the program asked the thread to run.
    void *argument;
    int timer;             // The kernel's id, or -1.
    bool on_own_stack;     // Signals use our stack, as the program has set no usable one.
    stack_t program_stack; // What the program believes its alternate stack to be.
};

// Starts recording this process, on the first call. False if it is not being recorded.
bool timer_start_process(void);

// glibc installs its own handler when it starts its first thread. This puts ours in front again.
void timer_claim_signal(void);

// NULL if memory ran out. A thread that was never started is released with thread_destroy().
struct thread *thread_create(void);
void thread_destroy(struct thread *thread);

// Starts the calling thread's timer. The thread is released when it ends.
void thread_start(struct thread *thread);

// sigaltstack() as the program should see it.
int thread_sigaltstack(const stack_t *stack, stack_t *old);
