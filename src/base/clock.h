// Measuring how long things take.
#pragma once

#include <time.h>

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Seconds since some fixed moment in the past.
static inline double seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

// How long all of the process's threads have run.
static inline double processor_seconds(void)
{
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}
