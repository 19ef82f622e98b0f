// A burst cannot know what a system call gives. So the real thread is let run through the call, and
// the burst goes on from there; else code near calls would be in far fewer bursts than other code.
//
// That costs two stops a call. A burst therefore goes through its first few, and after that through
// its Nth only with a chance of few/N. What it then finds counts N/few times, which keeps the
// expected count of every branch the same.
#include "record/tracer/visit.h"

#include "base/numbers.h"
#include "record/tracer/mend.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

enum {
    LONGEST_BURST = 4, // In weight. Its first branches cost the most, as their pages are cold.
    CERTAIN_CALLS = 3,
    // In nanoseconds. A thread must not be left as it enters a call, which would be interrupted.
    ENTRY_WAIT = 1000000000,
    CALL_WAIT = 50000000,
    WORKER_STACK = 512 << 10,
};

// Above 0, and at most 1.
static double draw(struct thread_visit *visit)
{
    visit->seed = hash_mix(visit->seed, 1);
    return (double)((visit->seed >> 11) + 1) * 0x1p-53;
}

static unsigned round_by_chance(struct thread_visit *visit, double value)
{
    return (unsigned)ceil(value - draw(visit));
}

// Being held would change these calls, or they lead to no more of the thread's code.
static bool can_pass(long call)
{
    switch (call) {
    case SYS_execve:
    case SYS_execveat:
    case SYS_exit:
    case SYS_exit_group:
    case SYS_ptrace:
        return false;
    default:
        return true;
    }
}

static bool pass_call(struct hold *hold)
{
    if (hold->signal) // Its handler would run first.
        return false;
    hold_resume(hold, true);
    if (hold_wait(hold, ENTRY_WAIT) == STOP_CALL) {
        hold_resume(hold, true);
        hold_wait(hold, CALL_WAIT);
    }
    return mend_stop(hold, false) && hold->stop == STOP_CALL;
}

static void take_burst(struct thread_visit *visit, bool in_user_time)
{
    const struct thread_state *thread = &visit->hold.state;
    // A whole number of copies, and the rest of the weight in the length.
    double copies = CPU_RUNS_AHEAD ? ceil(visit->weight / (double)LONGEST_BURST) : visit->weight;
    struct burst_length length = {(int64_t)((double)BURST_TIME * visit->weight / copies),
                                  in_user_time ? visit->call_time.in_user_time
                                               : visit->call_time.in_all,
                                  visit->call_time.of_clock};
    visit->burst = burst_begin(visit->workspace, visit->program, length);
    double last_call = (double)CERTAIN_CALLS / draw(visit);
    enum burst_end end = burst_run(visit->workspace, thread, round_by_chance(visit, copies));
    for (unsigned call = 1; end == BURST_AT_SYSTEM_CALL; call++) {
        if (call > last_call)
            return;
        if (!can_pass(burst_system_call(visit->workspace)) || !pass_call(&visit->hold))
            break;
        double times = fmax(call / (double)CERTAIN_CALLS, 1);
        end = burst_run(visit->workspace, thread, round_by_chance(visit, copies * times));
    }
    visit->float_traps = end == BURST_FLOAT_TRAPS;
    if (end != BURST_COMPLETE)
        burst_make_up(visit->workspace);
}

static void *hold_and_sample(void *argument)
{
    struct thread_visit *visit = argument;
    visit->hold.spins = visit->thread_cpu >= 0 && visit->thread_cpu != sched_getcpu();
    if (!hold_seize(&visit->hold)) {
        visit->refused = errno != ESRCH;
        return NULL;
    }
    enum trigger_outcome outcome = trigger_stop(visit->trigger, &visit->hold, visit->pid);
    visit->was_running = outcome != TRIGGER_NOT_RUNNING && visit->hold.stop != STOP_GONE;
    visit->other_code = hold_has_other_code(&visit->hold);
    if (outcome >= TRIGGER_IN_USER_TIME && hold_state(&visit->hold))
        take_burst(visit, outcome == TRIGGER_IN_USER_TIME);
    hold_release(&visit->hold);
    trigger_clear(visit->trigger);
    return NULL;
}

bool visit_run(struct thread_visit *visit)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK);
    pthread_t worker;
    int failure = pthread_create(&worker, &attributes, hold_and_sample, visit);
    pthread_attr_destroy(&attributes);
    if (!failure)
        pthread_join(worker, NULL);
    return !failure;
}
