// A signal that is sent to csprof alone is meant for the program, and we pass it on. But one that
// is sent to the process group, as Ctrl-C is, has reached the program already. Nothing in a signal
// tells the two apart, so we ask the witness.
#include "record/child.h"

#include "record/line.h"

#include <sys/prctl.h>
#include <sys/wait.h>

enum { SECOND = 1000000000 };

void child_init(struct child *child)
{
    *child = (struct child){0};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &child->old_mask);
    // If it is ignored, children leave no status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->old_sigchld);
}

static _Noreturn void be_program(const struct child *child, char *const *command,
                                 char *const *environment)
{
    int go;
    if (line_receive(child->gate, &go)) {
        sigaction(SIGCHLD, &child->old_sigchld, NULL);
        sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
        execvpe(command[0], command, environment);
        line_send(child->gate, errno);
    }
    _exit(0);
}

struct error *child_fork(struct child *child, char *const *command, char *const *environment)
{
    child->pid = witness_start(&child->witness) ? fork_with_line(&child->gate) : -1;
    if (!child->pid)
        be_program(child, command, environment);
    child->running = child->pid > 0;
    return child->running ? NULL : error_from_errno(command[0], "start it");
}

struct error *child_release(struct child *child, const char *name)
{
    int failure;
    if (!line_send(child->gate, 1) || !line_receive(child->gate, &failure))
        return NULL;
    errno = failure;
    return error_from_errno(name, "run it");
}

void child_cancel(struct child *child)
{
    if (child->pid > 0) {
        close(child->gate);
        waitpid(child->pid, NULL, 0);
    }
    witness_end(&child->witness);
    child->pid = 0;
    child->running = false;
}

void child_adopt_orphans(struct child *child)
{
    child->adopts_orphans = !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool is_pending(int number)
{
    sigset_t pending;
    return !sigpending(&pending) && sigismember(&pending, number);
}

// Returns when we are continued.
static void stop_by(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

// Whether the signal is about csprof itself: its children, its writes or its limits.
static bool is_our_own(const struct child *child, const siginfo_t *info)
{
    if (info->si_code == SI_USER)
        return info->si_pid == getpid() || (info->si_pid && info->si_pid == child->witness.pid);
    return info->si_code > 0 && (info->si_signo == SIGCHLD || info->si_signo == SIGXCPU);
}

static bool went_to_group(struct child *child, int number)
{
    bool seen = witness_saw(&child->witness, number) || sigismember(&child->repeated, number);
    // Only real-time signals queue. Two others in quick succession are one to the witness.
    if (seen && number < SIGRTMIN && is_pending(number))
        sigaddset(&child->repeated, number);
    else
        sigdelset(&child->repeated, number);
    return seen;
}

static bool is_stop_signal(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// Takes a pending signal that undoes `number` in job control. 0 if there is none.
static int take_opposite(int number)
{
    sigset_t opposites;
    sigemptyset(&opposites);
    for (int other = SIGCONT; other <= SIGTTOU; other++)
        if ((number == SIGCONT && is_stop_signal(other)) ||
            (other == SIGCONT && is_stop_signal(number)))
            sigaddset(&opposites, other);
    int taken = sigtimedwait(&opposites, NULL, &(struct timespec){0});
    return taken > 0 ? taken : 0;
}

// A SIGCONT and a stop signal discard each other. So when Ctrl-Z follows hard on `fg`, the witness
// loses the first, and by passing that on we undo the second, which must then be sent again.
static void send_to_program(struct child *child, int number)
{
    kill(child->pid, number);
    while ((number = take_opposite(number))) {
        went_to_group(child, number); // Or the witness would keep it for the next question.
        kill(child->pid, number);
    }
}

static void pass_on(struct child *child, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE) {
        sigqueue(child->pid, info->si_signo, info->si_value);
    } else if (!went_to_group(child, info->si_signo) || getpgid(child->pid) != getpgrp()) {
        if (child->expects_sigcont && is_stop_signal(info->si_signo)) // It discarded the SIGCONT.
            kill(child->pid, SIGCONT);
        send_to_program(child, info->si_signo);
    }
}

// With no program, a signal has its default action, except that we finish before we end.
static void take_ourselves(struct child *child, int number)
{
    if (is_stop_signal(number))
        stop_by(number);
    else if (number != SIGCONT && number != SIGCHLD && number != SIGURG && number != SIGWINCH)
        child->interrupted = true;
}

// Our parent should see what it would have seen of the program.
static void stop_with_program(struct child *child, int number)
{
    witness_watch(&child->witness, child->pid);
    stop_by(number);
    witness_watch(&child->witness, 0);
    child->expects_sigcont = true;
}

// As waitpid(), but it leaves a stop for ptrace alone. The thread of our last visit may not quite
// have let go, and taking that stop would take the program's signal with it.
static pid_t wait_for_untraced(const struct child *child, int *status, int options)
{
    siginfo_t info = {0};
    if (waitid(child->adopts_orphans ? P_ALL : P_PID, (id_t)child->pid, &info,
               options | WEXITED | WNOWAIT))
        return -1;
    return info.si_pid && info.si_code != CLD_TRAPPED ? waitpid(info.si_pid, status, options) : 0;
}

// Returns whether the program has just ended.
static bool reap(struct child *child)
{
    bool was_running = child->running;
    while (child->running || child->adopts_orphans) {
        int status;
        // Stopping would discard a SIGCONT that is still to be passed on.
        int options = is_pending(SIGCONT) ? WNOHANG : WNOHANG | WUNTRACED;
        pid_t pid = wait_for_untraced(child, &status, options);
        if (pid < 0)
            child->running = false;
        if (pid <= 0)
            break;
        if (pid != child->pid || !child->running)
            continue;
        if (WIFSTOPPED(status)) {
            stop_with_program(child, WSTOPSIG(status));
        } else {
            child->status = status;
            child->running = false;
        }
    }
    return was_running && !child->running;
}

void child_wait(struct child *child, uint64_t nanoseconds)
{
    if (reap(child)) // Another thread may have taken the SIGCHLD.
        return;
    sigset_t all;
    sigfillset(&all);
    struct timespec time = {(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
    siginfo_t info;
    if (sigtimedwait(&all, &info, &time) < 0)
        return;
    bool is_ours = is_our_own(child, &info);
    if (!is_ours && child->running)
        pass_on(child, &info);
    else if (!is_ours)
        take_ourselves(child, info.si_signo);
    if (info.si_signo == SIGCONT || is_stop_signal(info.si_signo))
        child->expects_sigcont = false;
    if (is_ours)
        reap(child);
}

void child_deinit(struct child *child)
{
    if (child->pid > 0)
        close(child->gate);
    while (child->running)
        child_wait(child, SECOND);
    witness_end(&child->witness);
    if (child->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigaction(SIGCHLD, &child->old_sigchld, NULL);
}
