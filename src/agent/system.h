// System calls that leave errno and the vector registers alone, as the C library's may not.
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

enum { PAGE = 4096 };

// The result, or minus the error number.
static inline long system_call(long number, const long arguments[6])
{
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SYSTEM_CALL(name, ...) system_call(SYS_##name, (const long[6]){__VA_ARGS__})

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(clock_gettime, clock, (long)&now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
