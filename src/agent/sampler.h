// What happens at each tick of a thread's timer: a burst is run and handed to the recorder.
#pragma once

#include "agent/ring.h"

#include <stdbool.h>
#include <ucontext.h>

// Joins the recording that the environment names. False if there is none, or if it is over.
bool sampler_attach(void);

// False once the window is over, or after sampler_give_up().
bool sampler_wants_ticks(void);

void sampler_after_fork(void);

void sampler_note_problem(enum ring_problem problem);

// From now on, a tick in this process makes no system call.
void sampler_give_up(enum ring_problem problem);

// Call it with all signals blocked; it needs little stack. `periods` is how many have passed since
// the last tick. False once the recording is over.
bool sampler_tick(const mcontext_t *thread, unsigned periods);
