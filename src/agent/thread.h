// What the agent keeps for each of the program's threads. Nothing here locks, and a record is never
// freed but used again, so that any thread may go through them all at any time.
#pragma once

#include <signal.h>
#include <stdbool.h>

enum { THREAD_STACK_SIZE = 1 << 20 }; // For signals. Only the pages in use exist.

// At the top of the thread's signal stack.
struct thread {
    struct thread *next;
    _Atomic bool in_use;
    void *(*routine)(void *); // What the program asked the thread to run.
    void *argument;
    _Atomic int tid;       // 0 unless it runs.
    _Atomic int timer;     // The kernel's id, or -1.
    bool on_program_stack; // The kernel knows the program's alternate stack, and not ours.
    stack_t program_stack; // What the program believes its alternate stack to be.
};

// NULL in a thread that the agent has not started.
extern _Thread_local struct thread *current_thread __attribute__((tls_model("initial-exec")));

// NULL if memory ran out.
struct thread *thread_create(void);
void thread_release(struct thread *thread);

// The first of all records, of which some may not be in use.
struct thread *thread_list(void);

stack_t thread_own_stack(struct thread *thread);
