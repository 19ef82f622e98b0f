// The signal that the timers send, and the stack on which it is handled.
//
// It is the signal that glibc keeps for itself to carry setuid() to every thread. glibc does not
// let a program handle, block or wait for it, so the program cannot see or disturb ours.
//
// A thread may be on a coroutine's tiny stack, so ticks use an alternate one. A thread has only
// one of those: the agent's, unless the program sets its own.
#pragma once

#include "agent/thread.h"

enum { TICK_SIGNAL = 33 };

typedef void signal_handler(int, siginfo_t *, void *);

// `on_tick` gets the signals that come from a timer.
void tick_signal_init(signal_handler *on_tick);

// glibc installs its own handler when it starts its first thread. This puts ours in front again.
void tick_signal_claim(void);

// For the calling thread. The second is false if the thread's record is still needed.
void tick_stack_begin(struct thread *thread);
bool tick_stack_end(struct thread *thread);

// Sets the program's alternate stack, and returns as the system call does.
long tick_stack_change(struct thread *thread, const stack_t *stack, stack_t *old);

// Turns what the kernel says of the alternate stack into what the program should see.
void tick_stack_hide(const struct thread *thread, stack_t *old);

// Before the program installs `action`, the first changes it as ticks require. Afterwards, the
// second takes note, and makes no system call; if it returns true, call the third.
void tick_action_adjust(struct sigaction *action);
bool tick_action_note(int number, const struct sigaction *action);
void tick_action_follow(void);

// Undoes tick_action_adjust().
void tick_action_hide(struct sigaction *old);
