#include "cli/process.h"

#include "base/temporary.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static pid_t own_pid;

// A closed stream keeps its number taken. Using it still fails, as it is open the wrong way, and so
// does opening it again through /dev/fd: there is nothing to read, and no room to write.
static struct error *hold_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        const char *device = fd == STDIN_FILENO ? "/dev/null" : "/dev/full";
        int access = fd == STDIN_FILENO ? O_WRONLY : O_RDONLY;
        if (fcntl(fd, F_GETFD) < 0 && open(device, access | O_CLOEXEC) < 0)
            return error_from_errno(device, "open it in the place of a closed standard stream");
    }
    return NULL;
}

// The write fails instead. Unlike SIG_IGN, a handler is not inherited.
static void go_on(int number)
{
    (void)number;
}

static void clean_up_and_end(int number)
{
    if (getpid() == own_pid) // A child has this handler until it execs.
        temporaries_remove();
    signal(number, SIG_DFL);
    raise(number);
    _exit(128 + number); // The first process of a container is spared by default actions.
}

static bool ends_process(int number)
{
    return number != SIGCHLD && number != SIGCONT && number != SIGURG && number != SIGWINCH &&
           number != SIGTSTP && number != SIGTTIN && number != SIGTTOU;
}

// A signal that is ignored, or that a sanitizer handles, stays so.
static void catch_signals(void)
{
    own_pid = getpid();
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (!ends_process(number) || sigaction(number, NULL, &action) ||
            action.sa_handler != SIG_DFL)
            continue;
        action.sa_handler = number == SIGPIPE || number == SIGXFSZ ? go_on : clean_up_and_end;
        action.sa_flags = SA_RESTART | SA_NODEFER;
        sigaction(number, &action, NULL);
    }
}

struct error *prepare_process(void)
{
    catch_signals();
    return hold_closed_streams();
}

void end_if_output_is_unread(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) == 1 && signal(SIGPIPE, SIG_DFL) == go_on)
        raise(SIGPIPE);
    signal(SIGPIPE, SIG_IGN); // Standard error may be the same pipe.
}

void die_by(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, number);
    sigprocmask(SIG_SETMASK, &others, NULL);
}
