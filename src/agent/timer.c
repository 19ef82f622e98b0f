// A CPU-time timer fires only as its thread returns to user code, so it never cuts a system call
// short. The kernel deletes it at exec, along with any signal that it has pending.
#include "agent/timer.h"

#include "agent/libc.h"
#include "agent/sampler.h"
#include "agent/tick_signal.h"
#include "base/numbers.h"
#include "burst/system.h"

enum {
    MILLISECOND = 1000000,
    MAX_MILLISECONDS_TO_RETIRE = 2000,
    THREAD_CPU_CLOCK = 6, // The low bits of a clock's id, as pthread_getcpuclockid() makes it.
};

static bool recording;
static long process_id;
static long kernel_tick_ns;
static pthread_key_t thread_key;
static _Atomic bool awake, retired;
static _Atomic int threads_inside;

bool agent_enter(void)
{
    if (!recording)
        return false;
    threads_inside++;
    if (!retired)
        return true;
    threads_inside--;
    return false;
}

void agent_leave(void)
{
    threads_inside--;
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    static const struct itimerspec never;
    (void)number;
    if (!agent_enter())
        return;
    if (!sampler_tick(&((ucontext_t *)context)->uc_mcontext, 1U + info->si_overrun))
        SYSTEM_CALL(timer_settime, info->si_timerid, 0, (long)&never);
    agent_leave();
}

// The kernel looks at a timer only at its own ticks. For a short thread to get its share, the first
// of those that finds it running must be as likely to fire as any later one.
static long first_expiry(void)
{
    long moment = (long)(hash_mix(0, clock_ns(CLOCK_MONOTONIC)) % RING_PERIOD_NS);
    return 1 + moment - moment % kernel_tick_ns;
}

// The kernel's id for it, or -1.
static int create_timer(int tid)
{
    clockid_t thread_clock = (clockid_t)(~(unsigned)tid << 3 | THREAD_CPU_CLOCK);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = tid;
    struct itimerspec times = {{.tv_nsec = RING_PERIOD_NS}, {.tv_nsec = first_expiry()}};
    int timer = -1;
    long result = SYSTEM_CALL(timer_create, thread_clock, (long)&event, (long)&timer);
    if (!result)
        SYSTEM_CALL(timer_settime, timer, 0, (long)&times);
    else if (result != -EINVAL) // The thread has just ended.
        sampler_note_problem(RING_NO_TIMER);
    return timer;
}

static void delete_timer(int timer)
{
    if (timer >= 0)
        SYSTEM_CALL(timer_delete, timer);
}

static void replace_timer(struct thread *thread, int timer)
{
    delete_timer(atomic_exchange(&thread->timer, timer));
}

static void start_ticks(struct thread *thread)
{
    thread->tid = (int)SYSTEM_CALL(gettid, 0);
    if (awake)
        replace_timer(thread, create_timer(thread->tid));
}

// A child of vfork() or of a bare clone() has no timers, and may share its parent's memory.
static bool is_known_process(void)
{
    return SYSTEM_CALL(getpid, 0) == process_id;
}

static void wake_thread(struct thread *thread)
{
    int tid = thread->tid, none = -1;
    int timer = tid ? create_timer(tid) : -1;
    if (!atomic_compare_exchange_strong(&thread->timer, &none, timer))
        delete_timer(timer); // The thread has made its own meanwhile.
}

void timer_wake(void)
{
    if (awake || !agent_enter())
        return;
    if (sampler_wants_ticks() && is_known_process() && sampler_is_needed() &&
        !atomic_exchange(&awake, true))
        for (struct thread *thread = thread_list(); thread; thread = thread->next)
            wake_thread(thread);
    agent_leave();
}

void timer_start_thread(struct thread *thread)
{
    if (!agent_enter())
        return;
    current_thread = thread;
    pthread_setspecific(thread_key, thread);
    tick_stack_begin(thread);
    start_ticks(thread);
    agent_leave();
}

static void end_thread(void *argument)
{
    struct thread *thread = argument;
    if (!agent_enter())
        return;
    current_thread = NULL;
    thread->tid = 0;
    replace_timer(thread, -1);
    if (tick_stack_end(thread))
        thread_release(thread);
    agent_leave();
}

// A child has one thread and no timers, whose numbers may go to the program's.
static void after_fork(void)
{
    threads_inside = 0;
    for (struct thread *thread = thread_list(); thread; thread = thread->next) {
        thread->timer = -1;
        thread->tid = 0;
    }
    if (!agent_enter())
        return;
    process_id = SYSTEM_CALL(getpid, 0);
    if (sampler_wants_ticks()) {
        sampler_after_fork();
        if (current_thread)
            start_ticks(current_thread);
    }
    agent_leave();
}

static void pause_briefly(void)
{
    SYSTEM_CALL(nanosleep, (long)&(struct timespec){.tv_nsec = MILLISECOND});
}

void agent_retire(void)
{
    if (!recording || retired)
        return;
    if (sampler_wants_ticks())
        sampler_note_problem(RING_SANDBOX);
    if (!is_known_process() || atomic_exchange(&retired, true))
        return;
    // The limit is for a signal handler that has interrupted the agent in this very thread.
    for (int waited = 0; threads_inside && waited < MAX_MILLISECONDS_TO_RETIRE; waited++)
        pause_briefly();
    for (struct thread *thread = thread_list(); thread; thread = thread->next)
        replace_timer(thread, -1);
    if (thread_list()->next)
        pause_briefly(); // Another thread may still have to return from its last tick.
}

static void join_recording(void)
{
    struct thread *thread;
    if (!sampler_attach() || pthread_key_create(&thread_key, end_thread) ||
        __register_atfork(NULL, NULL, after_fork, NULL) || !(thread = thread_create()))
        return;
    struct timespec tick = {0};
    SYSTEM_CALL(clock_getres, CLOCK_MONOTONIC_COARSE, (long)&tick);
    kernel_tick_ns = MAX(tick.tv_nsec, 1);
    process_id = SYSTEM_CALL(getpid, 0);
    recording = true;
    tick_signal_init(on_tick);
    timer_start_thread(thread);
    timer_wake();
}

bool timer_start_process(void)
{
    // Another library's constructor may start a thread before ours has run. Either way, the first
    // call is made while there is one thread.
    static bool tried;
    if (!tried) {
        tried = true;
        int saved_errno = errno;
        join_recording();
        errno = saved_errno;
    }
    return recording && !retired && sampler_wants_ticks();
}

__attribute__((constructor)) static void on_load(void)
{
    timer_start_process();
}
