// The agent is a library that is preloaded into a program where ptrace cannot be used. A timer
// calls it there, and it takes the same bursts as the tracer.
//
// What happens at each tick of a thread's timer: a burst is run and handed to the recorder.
#pragma once

#include "agent/ring.h"

#include <stdbool.h>
#include <ucontext.h>

// Joins the recording that the environment names. False if there is none, if it is over, or if
// this process cannot be recorded.
bool sampler_attach(void);

// False once the window is over, or if this process cannot be recorded.
bool sampler_wants_ticks(void);

// False while the agent is on standby and the tracer can record this process.
bool sampler_is_needed(void);

void sampler_after_fork(void);

void sampler_note_problem(enum ring_problem problem);

// Call it with all signals blocked; it needs little stack. `periods` is how many have passed since
// the last tick. False if there should be no more.
bool sampler_tick(const mcontext_t *thread, unsigned periods);
