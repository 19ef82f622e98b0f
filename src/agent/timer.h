// Each thread's timer, from the start of the process until the agent leaves it.
#pragma once

#include "agent/thread.h"

// Starts recording this process, on the first call. False if it is not being recorded.
bool timer_start_process(void);

// Starts the calling thread's timer. The record is released when the thread ends.
void timer_start_thread(struct thread *thread);

// For a process that may have shut the tracer out: starts the timers if they were on standby.
void timer_wake(void);

// System calls that the program has not asked for are made only between these two, and only if the
// first returns true.
bool agent_enter(void);
void agent_leave(void);

// For a process that is about to filter its system calls: on return, we make no more in it.
void agent_retire(void);
