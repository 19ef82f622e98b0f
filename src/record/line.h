// A socket between csprof and a process that it forks, over which they pass numbers.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

// As fork(). Each of the two gets its end in `*line`.
static inline pid_t fork_with_line(int *line)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    pid_t pid = fork();
    *line = ends[!pid];
    close(ends[!!pid]);
    if (pid < 0)
        close(*line);
    return pid;
}

static inline bool line_send(int line, int number)
{
    return send(line, &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

static inline bool line_receive(int line, int *number)
{
    return TEMP_FAILURE_RETRY(recv(line, number, sizeof *number, MSG_WAITALL)) == sizeof *number;
}
