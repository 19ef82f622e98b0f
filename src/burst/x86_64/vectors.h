// Lending the CPU's vector and x87 registers to the program, for the length of a burst.
#pragma once

#include "burst/cpu.h"
#include "burst/vectors.h"

// Whether an arithmetic exception would be a signal. It could not be caught inside a burst.
bool sse_control_traps(uint64_t control);
bool x87_control_traps(uint64_t control);
bool vectors_trap(const struct thread_state *thread);

void vectors_load(struct vectors *vectors, const struct thread_state *thread);

// Leaves the registers as a function must: an empty x87 stack, and the default rounding.
void vectors_clear(struct vectors *vectors);
