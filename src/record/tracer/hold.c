#include "record/tracer/hold.h"

#include "burst/system.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    SECOND = 1000000000,
    // Waking a sleeping CPU would hold the thread a third longer.
    LONGEST_SPIN = 150000,
    // What a stop costs a thread besides our own work, as measured in a virtual machine.
    STOP_COST = 20000,
};

bool hold_seize(struct hold *hold)
{
    return !ptrace(PTRACE_SEIZE, hold->tid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC);
}

// The report is only looked at: a signal then still reaches the thread if we are killed, and an
// exit status stays for the parent.
static enum stop_kind look(struct hold *hold)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)hold->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
        return STOP_GONE;
    if (!info.si_pid)
        return STOP_NONE;
    if (info.si_code != CLD_TRAPPED)
        return STOP_GONE;
    int signal = info.si_status & 0xff, event = info.si_status >> 8;
    if (event == PTRACE_EVENT_STOP)
        return signal == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
    if (event == PTRACE_EVENT_EXEC)
        return STOP_EXEC;
    if (signal == (SIGTRAP | 0x80))
        return STOP_CALL;
    hold->signal = signal;
    return STOP_SIGNAL;
}

enum stop_kind hold_wait(struct hold *hold, uint64_t nanoseconds)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    uint64_t start = clock_ns(CLOCK_MONOTONIC), waited = 0;
    while ((hold->stop = look(hold)) == STOP_NONE && waited < nanoseconds) {
        long left = (long)(nanoseconds - waited);
        if (!hold->spins || waited > LONGEST_SPIN)
            sigtimedwait(&child, NULL, &(struct timespec){left / SECOND, left % SECOND});
        waited = clock_ns(CLOCK_MONOTONIC) - start;
    }
    if (hold->stop > STOP_GONE)
        hold->stopped_at = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return hold->stop;
}

const struct thread_state *hold_state(struct hold *hold)
{
    if (!hold->has_state && hold->stop > STOP_GONE)
        hold->has_state = cpu_read_thread(hold->tid, &hold->state);
    return hold->has_state ? &hold->state : NULL;
}

// Another thread's exec or exit kills a thread even while it is held, and ptrace then refuses.
bool hold_has_other_code(struct hold *hold)
{
    return hold->stop > STOP_GONE && !hold_state(hold) &&
           !ptrace(PTRACE_GETEVENTMSG, hold->tid, 0, &(unsigned long){0});
}

void hold_drop_signal(struct hold *hold)
{
    waitid(P_PID, (id_t)hold->tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    hold->signal = 0;
}

static void let_run(struct hold *hold, enum __ptrace_request request)
{
    if (hold->stop <= STOP_GONE)
        return;
    ptrace(request, hold->tid, 0, (long)hold->signal);
    hold->cost += clock_ns(CLOCK_THREAD_CPUTIME_ID) - hold->stopped_at + STOP_COST;
    hold->stop = STOP_NONE;
    hold->signal = 0;
    hold->has_state = false;
}

void hold_resume(struct hold *hold, bool at_calls)
{
    let_run(hold, at_calls ? PTRACE_SYSCALL : PTRACE_CONT);
}

void hold_release(struct hold *hold)
{
    let_run(hold, PTRACE_DETACH);
}
