#include "record/tracer/trigger.h"

#include "base/numbers.h"
#include "burst/system.h"
#include "record/tracer/mend.h"
#include "record/tracer/proc.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

// In nanoseconds.
enum {
    EVENT_COST = 30000, // To the thread, in a virtual machine: two interrupts and a timer.
    RUNNING_WAIT = 250000,
    SLEEPING_WAIT = 50000000,
    SLEEPING_LOOKS = 50,
    LONGEST_WAIT = 1000000000,
};

enum { PERIODS_WATCHED = 64 };

static const double USUAL_USER_SHARE = 0.85;
static const double LEAST_USER_SHARE = 0.4; // A virtual machine's pause would pass for kernel time.

static int open_event(pid_t tid)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER0,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = EVENT_PERIOD,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool send_on_change(int fd, int signal)
{
    return !fcntl(fd, F_SETSIG, signal) && !fcntl(fd, F_SETFL, O_ASYNC);
}

// The machine's first event takes milliseconds to open, hence one that stays.
void trigger_init(struct trigger *trigger)
{
    *trigger = (struct trigger)TRIGGER_CLOSED;
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC, &tick);
    trigger->periods.tick = (uint64_t)tick.tv_nsec;
    if (!pipe2(trigger->rescue, O_CLOEXEC) && send_on_change(trigger->rescue[0], SIGCONT) &&
        send_on_change(trigger->rescue[1], SIGCONT))
        trigger->keep_alive = open_event(0);
}

void trigger_deinit(struct trigger *trigger)
{
    const int fds[] = {trigger->keep_alive, trigger->rescue[0], trigger->rescue[1]};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

bool trigger_can_use_events(void)
{
    int event = open_event(0);
    return event >= 0 && !close(event);
}

// Whichever end is closed first signals through the other. A `pid` of 0 calls it off.
static void aim_rescue(const struct trigger *trigger, pid_t pid)
{
    fcntl(trigger->rescue[0], F_SETOWN, pid);
    fcntl(trigger->rescue[1], F_SETOWN, pid);
}

static bool is_our_signal(const struct hold *hold, int event)
{
    siginfo_t info;
    return hold->stop == STOP_SIGNAL && hold->signal == SIGSTOP &&
           !ptrace(PTRACE_GETSIGINFO, hold->tid, 0, &info) && info.si_code > 0 &&
           info.si_code <= POLL_HUP && info.si_fd == event;
}

// The time that the thread has run since the event was started.
static uint64_t time_on(int event)
{
    uint64_t time;
    return read(event, &time, sizeof time) == sizeof time ? time : 0;
}

// The event stops by itself when so many periods have ended in user time.
double trigger_user_share(const struct trigger *trigger, void (*turn)(void))
{
    if (trigger->periods.tick > EVENT_PERIOD ||
        ioctl(trigger->keep_alive, PERF_EVENT_IOC_REFRESH, PERIODS_WATCHED))
        return USUAL_USER_SHARE;
    double user_time = (double)PERIODS_WATCHED * (double)EVENT_PERIOD, ran = 0, before;
    do {
        before = ran;
        turn();
        ran = (double)time_on(trigger->keep_alive);
    } while (ran > before && ran < user_time / LEAST_USER_SHARE);
    ioctl(trigger->keep_alive, PERF_EVENT_IOC_DISABLE, 0);
    return MAX(user_time / MAX(ran, user_time), LEAST_USER_SHARE);
}

// After another stop or none, when the event is closed: its signal may have been sent all the same.
// If the process stops for job control first, the SIGCONT that ends that will discard it.
static void collect_late_signal(struct hold *hold, pid_t pid, int event)
{
    for (;;) {
        struct thread_status status;
        bool pending =
            proc_thread_status(hold->tid, &status) && status.pending_on_thread >> (SIGSTOP - 1) & 1;
        if (hold->stop == STOP_NONE && !hold_wait(hold, pending ? LONGEST_WAIT : 0)) {
            if (pending) // It is frozen, or starved.
                kill(pid, SIGCONT);
            return;
        }
        if (is_our_signal(hold, event)) {
            hold_drop_signal(hold);
            return;
        }
        if (!pending || hold->stop == STOP_GONE || hold->stop == STOP_GROUP)
            return;
        hold_resume(hold, false);
    }
}

// A program that gets many signals stops for one of those first. A timer's, or another process's,
// picks as fair a moment as ours; a fault or a system call does not. Only x86-64 tells of a call.
static bool is_fair_signal(struct hold *hold)
{
    const uint64_t faults =
        1U << SIGSEGV | 1U << SIGBUS | 1U << SIGFPE | 1U << SIGILL | 1U << SIGTRAP | 1U << SIGSYS;
    struct system_call call;
    return CPU_RUNS_AHEAD && hold->signal &&
           (hold->signal > SIGSYS || !(faults >> hold->signal & 1)) && hold_state(hold) &&
           !cpu_returning_call(&hold->state, &call);
}

// A thread that sleeps briefly must get its turn. But no other is visited meanwhile, so waiting for
// a parent would miss the whole life of a short child.
static void await_sleeper(struct hold *hold)
{
    for (int look = 0; look < SLEEPING_LOOKS; look++)
        if (hold_wait(hold, SLEEPING_WAIT / SLEEPING_LOOKS) ||
            (!hold->gets_ignored_signals && proc_waits_for_child(hold->tid)))
            return;
}

// If the period ran out in the kernel, the event tried again. Such a stop would favour the code
// that follows slow system calls.
static enum trigger_outcome stop_by_event(struct trigger *trigger, struct hold *hold, pid_t pid,
                                          int event)
{
    ioctl(event, PERF_EVENT_IOC_REFRESH, 1);
    bool was_running = hold_wait(hold, RUNNING_WAIT) || time_on(event);
    if (hold->stop == STOP_NONE && (was_running || hold->gets_ignored_signals))
        await_sleeper(hold);
    uint64_t ran = time_on(event);
    hold->cost += ran ? EVENT_COST : 0;
    bool ours = is_our_signal(hold, event);
    bool is_first = period_is_first(&trigger->periods, ran);
    if (ours) {
        hold_drop_signal(hold);
        trigger->spent = event;
        period_note_stop(&trigger->periods, ran);
    } else {
        close(event);
        collect_late_signal(hold, pid, event);
    }
    bool fair = ours || is_fair_signal(hold);
    if (mend_stop(hold, ours) && fair && was_running && is_first)
        return TRIGGER_IN_USER_TIME;
    return was_running ? TRIGGER_MISSED : TRIGGER_NOT_RUNNING;
}

static enum trigger_outcome stop_by_interrupt(struct hold *hold)
{
    ptrace(PTRACE_INTERRUPT, hold->tid, 0, 0);
    bool was_running = hold_wait(hold, RUNNING_WAIT);
    if (!was_running)
        hold_wait(hold, LONGEST_WAIT);
    bool fair = hold->stop == STOP_INTERRUPT || is_fair_signal(hold);
    if (mend_stop(hold, true) && fair && was_running)
        return TRIGGER_IN_ANY_TIME;
    return was_running ? TRIGGER_MISSED : TRIGGER_NOT_RUNNING;
}

// A file's signals reach only the processes of its owner, unless that is the machine's own root,
// who owns /proc.
static bool can_be_signalled(pid_t tid)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d", tid);
    struct stat file;
    return (!stat("/proc", &file) && !file.st_uid && !geteuid()) ||
           (!stat(path, &file) && file.st_uid == geteuid());
}

// The mere sending of a SIGSTOP would discard it.
static bool has_sigcont_pending(pid_t tid)
{
    struct thread_status status;
    return proc_thread_status(tid, &status) &&
           (status.pending_on_thread | status.pending_on_process) >> (SIGCONT - 1) & 1;
}

enum trigger_outcome trigger_stop(struct trigger *trigger, struct hold *hold, pid_t pid)
{
    bool by_event = trigger->keep_alive >= 0 && can_be_signalled(hold->tid) &&
                    !(CPU_RUNS_AHEAD && has_sigcont_pending(hold->tid));
    int event = by_event ? open_event(hold->tid) : -1;
    if (event >= 0 && !fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, hold->tid}) &&
        send_on_change(event, SIGSTOP)) {
        aim_rescue(trigger, pid);
        enum trigger_outcome outcome = stop_by_event(trigger, hold, pid, event);
        aim_rescue(trigger, 0);
        return outcome;
    }
    if (event >= 0)
        close(event);
    return CPU_RUNS_AHEAD ? stop_by_interrupt(hold) : TRIGGER_MISSED;
}

void trigger_clear(struct trigger *trigger)
{
    if (trigger->spent >= 0)
        close(trigger->spent);
    trigger->spent = -1;
}
