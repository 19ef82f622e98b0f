// What the agent's signal handler needs of the CPU.
#pragma once

#include "burst/cpu.h"

#include <ucontext.h>

// False if the thread runs 32-bit code.
bool signal_read_thread(const mcontext_t *context, struct thread_state *out);

// Calls `function` with `top` as its stack pointer.
void call_on_stack(void *argument, void (*function)(void *), void *top);

// What a signal handler returns to.
void return_from_signal(void);
