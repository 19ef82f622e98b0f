// How long a system call or a clock read holds a thread up on this machine, in the units of a
// burst's length. Defences against speculation make that differ tenfold between machines, so it is
// measured.
#pragma once

#include <stdint.h>

struct call_time {
    int64_t in_user_time; // What a timer of user time sees: the way back, and the slow code after.
    int64_t in_all;       // With a guess at the kernel's work.
    int64_t of_clock;
};

// Makes some hundred system calls that do nothing, with a little work between them.
void call_time_loop(void);

// `user_share` is the part of that loop's time that a timer of user time sees. The rest passes in
// the kernel with interrupts on. Takes a third of a millisecond.
struct call_time call_time_measure(double user_share);
