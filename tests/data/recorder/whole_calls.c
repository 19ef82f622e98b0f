// Makes the system calls that a signal would cut short, though it catches none. Prints how many of
// each kind were, and whether the bytes arrived as they were sent.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 1 << 19, SPLIT = 100003 };

static unsigned char block[SIZE], other[SIZE];
static volatile unsigned sink;

static int check_stream(int fd)
{
    size_t at = 0;
    for (ssize_t got; (got = read(fd, other, SIZE - at)) > 0; at = (at + got) % SIZE)
        if (memcmp(other, block + at, got) != 0)
            return 1;
    return at != 0;
}

static int check_messages(int fd)
{
    struct iovec parts[] = {{other, SPLIT}, {other + SPLIT, SIZE - SPLIT}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    ssize_t got;
    for (int turn = 0; (got = turn % 2 ? recvmsg(fd, &message, MSG_WAITALL)
                                       : recv(fd, other, SIZE, MSG_WAITALL)) > 0;
         turn++)
        if (got != SIZE || memcmp(other, block, SIZE) != 0)
            return 1;
    return got != 0;
}

static int pester(pid_t pid)
{
    while (getppid() == pid && !kill(pid, SIGWINCH) && !kill(pid, SIGUSR1))
        usleep(60);
    return 0;
}

static pid_t start(int (*job)(int), int argument)
{
    pid_t pid = fork();
    if (!pid) {
        for (int fd = 3; fd < 16; fd++)
            if (fd != argument)
                close(fd);
        _exit(job(argument));
    }
    return pid;
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

// With an argument, it also gets signals that it ignores.
int main(int argc, char **argv)
{
    (void)argv;
    for (size_t i = 0; i < SIZE; i++)
        block[i] = (unsigned char)(i * 2654435761U >> 13);
    int pipes[2], sockets[2], zero = open("/dev/zero", O_RDONLY), poller = epoll_create1(0);
    if (pipe(pipes) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets))
        return 2;
    signal(SIGUSR1, SIG_IGN);
    pid_t readers[] = {start(check_stream, pipes[0]), start(check_messages, sockets[0])};
    close(pipes[0]); // If a reader gives up, this process ends too.
    close(sockets[0]);
    if (argc > 1)
        start(pester, getpid());

    struct iovec parts[] = {{block, SPLIT}, {block, 0}, {block + SPLIT, SIZE - SPLIT}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    struct epoll_event event;
    sigset_t never;
    sigemptyset(&never);
    int cut[8] = {0};
    while (cpu_seconds() < 0.5) {
        for (int i = 0; i < 300000; i++)
            sink ^= i;
        cut[0] += write(pipes[1], block, SIZE) != SIZE;
        cut[1] += writev(pipes[1], parts, 3) != SIZE;
        cut[2] += send(sockets[1], block, SIZE, 0) != SIZE;
        cut[3] += sendmsg(sockets[1], &message, 0) != SIZE;
        cut[4] += read(zero, other, SIZE) != SIZE;
        cut[5] += getrandom(other, SIZE / 8, 0) != SIZE / 8;
        cut[6] += epoll_wait(poller, &event, 1, 1) < 0;
        sigtimedwait(&never, NULL, &(struct timespec){0, 100000});
        cut[7] += errno == EINTR;
    }
    for (int i = 0; i < 8; i++)
        printf("%d ", cut[i]);
    close(pipes[1]);
    close(sockets[1]);
    for (int i = 0, status; i < 2 && waitpid(readers[i], &status, 0) > 0; i++)
        printf("%s ", status ? "damaged" : "whole");
    return 0;
}
