#include "record/tracer/mend.h"

#include "burst/system.h"
#include "record/tracer/privileged_exec.h"
#include "record/tracer/proc.h"
#include "record/tracer/transfer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

// The kernel's own results for a call that is to start again. With the second, it does so unless a
// handler runs, and else ends with EINTR: just what would have happened without us. The last does
// the same by another call, restart_syscall, which knows how much of a timeout is left.
enum { FIRST_RESTART = 512, RESTART_UNLESS_HANDLED = 514, RESTART_BY_OTHER_CALL = 516 };

enum { WAKING_TIME = 200000000, PATIENCE = 1000000000 }; // In nanoseconds.

static bool is_restarting(long result)
{
    return result <= -FIRST_RESTART && result >= -RESTART_BY_OTHER_CALL;
}

enum wakers { NO_SIGNAL, IGNORED_SIGNALS, REAL_SIGNAL };

static enum wakers find_wakers(struct hold *hold)
{
    struct thread_status status;
    if (!proc_thread_status(hold->tid, &status) || hold->stop == STOP_GROUP)
        return REAL_SIGNAL;
    uint64_t signals = status.deliverable | (hold->signal ? UINT64_C(1) << (hold->signal - 1) : 0);
    hold->gets_ignored_signals |= !!(signals & status.ignored);
    return signals & ~status.ignored ? REAL_SIGNAL : signals ? IGNORED_SIGNALS : NO_SIGNAL;
}

static bool is_asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT);
}

// The thread must get its registers back, so this waits for as long as the call sleeps. But to cut
// it short is better than to make the user kill us, which would leave them changed.
static enum stop_kind next_stop(struct hold *hold)
{
    hold_resume(hold, true);
    struct thread_status status;
    while (!hold_wait(hold, PATIENCE) && proc_thread_status(hold->tid, &status) && status.tracer)
        if (is_asked_to_end())
            ptrace(PTRACE_INTERRUPT, hold->tid, 0, 0);
    return hold->stop;
}

// False if a real signal came first, or the thread has gone. Our interrupt is still to come if the
// thread had stopped for a signal just before it.
static bool make_call(struct hold *hold, const struct thread_state *thread,
                      struct system_call *call)
{
    if (!cpu_start_call(hold->tid, thread, cpu_innermost_frame(thread).pc, call))
        return false;
    while (next_stop(hold) != STOP_CALL)
        if ((hold->stop != STOP_SIGNAL && hold->stop != STOP_INTERRUPT) ||
            find_wakers(hold) == REAL_SIGNAL)
            return false;
    return next_stop(hold) == STOP_CALL && hold_state(hold) &&
           cpu_returning_call(&hold->state, call);
}

// Has the thread move the rest, piece by piece, and gives it the sum as the one call's result.
static void finish_transfer(struct hold *hold, struct transfer *transfer)
{
    const struct thread_state thread = hold->state;
    struct system_call rest;
    for (size_t size; (size = transfer_next_call(transfer, &rest));) {
        if (!make_call(hold, &thread, &rest))
            break;
        transfer->done += rest.result > 0 ? (size_t)rest.result : 0;
        bool was_woken = rest.result >= 0 || rest.result == -EINTR || is_restarting(rest.result);
        if (rest.result != (long)size && !(was_woken && find_wakers(hold) == IGNORED_SIGNALS))
            break;
    }
    transfer_end(transfer);
    cpu_return_from_call(hold->tid, &thread, (long)transfer->done);
}

static bool has_own_sandbox(pid_t tid)
{
    struct thread_status its, ours;
    return proc_thread_status(tid, &its) && proc_thread_status(getpid(), &ours) &&
           its.filters > ours.filters;
}

// A sandbox may kill for restart_syscall, which the program never makes. A timeout that starts
// afresh is the lesser harm. And close and dup3 have done their work in spite of EINTR.
static bool needs_repeating(pid_t tid, const struct system_call *call)
{
    return call->result == -RESTART_BY_OTHER_CALL
               ? has_own_sandbox(tid)
               : call->result == -EINTR && call->number != SYS_close && call->number != SYS_dup3;
}

bool mend_stop(struct hold *hold, bool interrupted)
{
    if ((hold->stop == STOP_NONE || hold->signal) && find_wakers(hold) == IGNORED_SIGNALS &&
        hold->stop == STOP_NONE)
        hold_wait(hold, WAKING_TIME);
    if (hold->stop == STOP_EXEC)
        repeat_privileged_exec(hold);
    const struct thread_state *thread = hold_state(hold);
    struct system_call call;
    if (!thread || hold->stop == STOP_EXEC)
        return false;
    if (!cpu_returning_call(thread, &call))
        return true;
    if (needs_repeating(hold->tid, &call)) {
        enum wakers wakers = find_wakers(hold);
        if (wakers == IGNORED_SIGNALS || (wakers == NO_SIGNAL && interrupted))
            cpu_return_from_call(hold->tid, thread, -RESTART_UNLESS_HANDLED);
        return false;
    }
    struct transfer transfer;
    if (!transfer_begin(&transfer, hold->tid, &call,
                        cpu_innermost_frame(thread).registers[CPU_CFI_SP]))
        return !is_restarting(call.result);
    enum wakers wakers = find_wakers(hold);
    if (wakers == REAL_SIGNAL || (wakers == NO_SIGNAL && !interrupted))
        return true;
    finish_transfer(hold, &transfer);
    return false;
}
