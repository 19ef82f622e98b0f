// System calls that leave errno and the vector registers alone, as the C library's may not.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

enum { PAGE = 4096 };

// The result, or minus the error number.
long call_system(long number, const long arguments[6]);

#define SYSTEM_CALL(name, ...) call_system(SYS_##name, (const long[6]){__VA_ARGS__})

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(clock_gettime, clock, (long)&now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
