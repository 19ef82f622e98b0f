// A request is a signal's number, which is answered, or minus the process to watch, which is not.
#include "record/witness.h"

#include "record/line.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { WATCH_MILLISECONDS = 20, PATIENCE_NANOSECONDS = 20000000 };

static bool take_signal(int number)
{
    siginfo_t info;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    // A sender that goes through the processes one by one may be halfway.
    struct timespec patience = {.tv_nsec = PATIENCE_NANOSECONDS};
    return TEMP_FAILURE_RETRY(sigtimedwait(&set, &info, &patience)) == number &&
           info.si_pid != getppid();
}

static char thread_state(pid_t pid, const char *thread)
{
    char path[300], text[128] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%s/stat", pid, thread);
    int fd = open(path, O_RDONLY);
    bool whole = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    const char *name_end = strrchr(text, ')');
    return whole && name_end ? name_end[2] : '\0';
}

// The first thread does not tell, as it may have left.
static bool is_stopped(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    bool stopped = false;
    for (struct dirent *entry; !stopped && (entry = readdir(threads));)
        stopped = entry->d_name[0] != '.' && tolower(thread_state(pid, entry->d_name)) == 't';
    closedir(threads);
    return stopped;
}

static void watch_until_next_request(pid_t program)
{
    struct pollfd line = {.fd = STDIN_FILENO, .events = POLLIN};
    pid_t csprof = getppid();
    while (!poll(&line, 1, WATCH_MILLISECONDS))
        if (!is_stopped(program))
            kill(csprof, SIGCONT);
    // csprof lost its pending stop signals when it was continued, so it will not ask about ours.
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    while (sigtimedwait(&stops, NULL, &(struct timespec){0}) > 0)
        continue;
}

static _Noreturn void be_witness(int line)
{
    prctl(PR_SET_NAME, "witness"); // `pkill csprof` must not look like a signal to the group.
    dup2(line, STDIN_FILENO);
    closefrom(STDOUT_FILENO); // It must not keep the program's pipes open.
    for (int request; line_receive(STDIN_FILENO, &request);)
        if (request > 0)
            line_send(STDIN_FILENO, take_signal(request));
        else if (request < 0)
            watch_until_next_request(-request);
    _exit(0);
}

bool witness_start(struct witness *witness)
{
    witness->pid = fork_with_line(&witness->line);
    if (!witness->pid)
        be_witness(witness->line);
    return witness->pid > 0;
}

void witness_end(struct witness *witness)
{
    if (witness->pid <= 0)
        return;
    close(witness->line);
    if (!waitpid(witness->pid, NULL, WNOHANG)) {
        kill(witness->pid, SIGKILL); // It may be stopped.
        waitpid(witness->pid, NULL, 0);
    }
    witness->pid = 0;
}

bool witness_saw(struct witness *witness, int number)
{
    if (!line_send(witness->line, number))
        return false;
    // SIGSTOP to the group, and then SIGCONT to csprof alone, leave the witness stopped.
    struct pollfd line = {.fd = witness->line, .events = POLLIN};
    while (!poll(&line, 1, WATCH_MILLISECONDS))
        if (is_stopped(witness->pid))
            kill(witness->pid, SIGCONT);
    int seen;
    return line_receive(witness->line, &seen) && seen;
}

void witness_watch(struct witness *witness, pid_t program)
{
    line_send(witness->line, -program);
}
