// Measuring how long things take.
#pragma once

#include <time.h>

// Seconds since some fixed moment in the past.
static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
