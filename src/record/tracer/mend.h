// Undoing what being held has done to a thread's system call.
//
// An interrupt wakes a sleeping call, and so does a signal that the program ignores, which the
// kernel keeps only for a traced thread. Most calls then start again by themselves. The others end
// with EINTR or with part of their bytes, which a program that catches no signal never expects.
//
// To leave a thread that is not stopped risks such a signal coming at the last moment. So in a
// process that is known to get them, a thread is not left merely for having to wait for a CPU.
#pragma once

#include "record/tracer/hold.h"

// Call it after each wait, unless that ended on the way into a system call. `interrupted` says that
// the stop was our doing. True if the thread is stopped, needed nothing, and will go straight on
// with its own code.
bool mend_stop(struct hold *hold, bool interrupted);
