// A seccomp filter may kill a process for any of the agent's system calls. Those that csprof itself
// runs under are taken to be harmless, as a container's are, and any further one not.
#pragma once

#include "burst/system.h"

#include <fcntl.h>
#include <string.h>

// Moves `*text` past the digits.
static inline uint64_t take_decimal(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    return number;
}

// Grows with each filter that this process has, though before Linux 5.9 only with the first. It
// makes no system call that the dynamic loader has not made.
static inline uint64_t sandbox_depth(void)
{
    char status[8192] = "";
    long fd = SYSTEM_CALL(openat, AT_FDCWD, (long)"/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    SYSTEM_CALL(read, fd, (long)status, sizeof status - 1);
    SYSTEM_CALL(close, fd);
    uint64_t depth = 0;
    for (const char *at = status; (at = strstr(at, "\nSeccomp"));) {
        at += strcspn(at, "\t");
        at += *at == '\t';
        depth += take_decimal(&at);
    }
    return depth;
}
