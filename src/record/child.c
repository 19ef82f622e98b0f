// A signal that is sent to csprof alone is meant for the program, and we pass it on. But one that
// is sent to the process group, as Ctrl-C is, has reached the program already. Nothing in a signal
// tells the two apart, so an idle process in the same group, the witness, says whether it got it
// too.
#include "record/child.h"

#include "base/numbers.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t held_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void child_init(struct child *child)
{
    *child = (struct child){0};
    sigset_t held = held_signals();
    sigprocmask(SIG_BLOCK, &held, &child->old_mask);
    // If it is ignored, children leave no status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->old_sigchld);
}

// As fork(), with a socket between the two.
static pid_t fork_connected(int *line)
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

static bool send_number(int line, int number)
{
    return send(line, &number, sizeof number, MSG_NOSIGNAL) == sizeof number;
}

static bool receive_number(int line, int *number)
{
    return TEMP_FAILURE_RETRY(recv(line, number, sizeof *number, MSG_WAITALL)) == sizeof *number;
}

static _Noreturn void be_witness(int line)
{
    dup2(line, STDIN_FILENO);
    closefrom(STDOUT_FILENO); // It must not keep the program's pipes open.
    for (int number; receive_number(STDIN_FILENO, &number);) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        struct timespec patience = {.tv_nsec = 20000000}; // The sender may be halfway.
        send_number(STDIN_FILENO, sigtimedwait(&set, NULL, &patience) == number);
    }
    _exit(0);
}

static _Noreturn void be_program(const struct child *child, char *const *command,
                                 char *const *environment)
{
    int go;
    if (receive_number(child->gate, &go)) {
        sigaction(SIGCHLD, &child->old_sigchld, NULL);
        sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
        execvpe(command[0], command, environment);
        send_number(child->gate, errno);
    }
    _exit(0);
}

struct error *child_fork(struct child *child, char *const *command, char *const *environment)
{
    child->witness = fork_connected(&child->witness_line);
    if (!child->witness)
        be_witness(child->witness_line);
    child->pid = child->witness < 0 ? -1 : fork_connected(&child->gate);
    if (!child->pid)
        be_program(child, command, environment);
    child->running = child->pid > 0;
    return child->running ? NULL : error_from_errno(command[0], "start it");
}

struct error *child_release(struct child *child, const char *name)
{
    int failure;
    if (!send_number(child->gate, 1) || !receive_number(child->gate, &failure))
        return NULL;
    errno = failure;
    return error_from_errno(name, "run it");
}

static void pass_on(struct child *child, int number)
{
    int seen = false;
    if (!child->running)
        child->interrupted = true;
    else if (!send_number(child->witness_line, number) ||
             !receive_number(child->witness_line, &seen) || !seen ||
             getpgid(child->pid) != getpgrp())
        kill(child->pid, number);
}

void child_wait(struct child *child, long milliseconds)
{
    sigset_t held = held_signals();
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    int number = sigtimedwait(&held, NULL, &time);
    if (number > 0 && number != SIGCHLD)
        pass_on(child, number);
    if (child->running && waitpid(child->pid, &child->status, WNOHANG))
        child->running = false;
}

void child_deinit(struct child *child)
{
    if (child->pid > 0)
        close(child->gate);
    while (child->running)
        child_wait(child, 1000);
    if (child->witness > 0) {
        close(child->witness_line);
        kill(child->witness, SIGKILL); // It may be stopped.
        waitpid(child->witness, NULL, 0);
    }
    // What is still pending was meant for the program.
    sigset_t held = held_signals();
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0)
        continue;
    sigaction(SIGCHLD, &child->old_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
}
