// A CPU-time timer fires only as its thread returns to user code, so it never cuts a system call
// short. The kernel deletes it at exec, along with any signal that it has pending.
#include "agent/timer.h"

#include "agent/sampler.h"
#include "agent/signal_frame.h"
#include "base/numbers.h"
#include "burst/system.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    // The program's handlers with SA_ONSTACK run on it too. Only the pages in use exist.
    SIGNAL_STACK_SIZE = 1 << 20,
    HANDLER_STACK_USE = 1024, // Beyond the kernel's frame, before it changes stacks.
    KERNEL_SA_RESTORER = 0x04000000,
};

struct kernel_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static bool recording;
static pthread_key_t thread_key;
static void (*_Atomic glibc_handler)(int, siginfo_t *, void *);
static _Thread_local struct thread *current __attribute__((tls_model("initial-exec")));

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        if (glibc_handler)
            glibc_handler(number, info, context);
    } else if (!sampler_tick(&((ucontext_t *)context)->uc_mcontext, 1U + info->si_overrun)) {
        struct itimerspec never = {0};
        SYSTEM_CALL(timer_settime, info->si_timerid, 0, (long)&never);
    }
}

void timer_claim_signal(void)
{
    struct kernel_sigaction old = {0};
    SYSTEM_CALL(rt_sigaction, TICK_SIGNAL, 0, (long)&old, sizeof old.mask);
    if (old.handler == on_signal)
        return;
    if (old.flags & SA_SIGINFO)
        glibc_handler = old.handler;
    struct kernel_sigaction ours = {on_signal,
                                    SA_SIGINFO | SA_RESTART | SA_ONSTACK | KERNEL_SA_RESTORER,
                                    return_from_signal, UINT64_MAX};
    SYSTEM_CALL(rt_sigaction, TICK_SIGNAL, (long)&ours, 0, sizeof ours.mask);
}

static char *stack_of(struct thread *thread)
{
    return (char *)(thread + 1) - SIGNAL_STACK_SIZE;
}

struct thread *thread_create(void)
{
    long stack = SYSTEM_CALL(mmap, 0, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1);
    if (stack < 0) {
        sampler_note_problem(RING_NO_TIMER);
        return NULL;
    }
    SYSTEM_CALL(mprotect, stack, PAGE, PROT_NONE);
    return (struct thread *)(stack + SIGNAL_STACK_SIZE) - 1;
}

void thread_destroy(struct thread *thread)
{
    SYSTEM_CALL(munmap, (long)stack_of(thread), SIGNAL_STACK_SIZE);
}

// The program's own alternate stack stays in force, unless a signal would not fit on it.
static void choose_stack(struct thread *thread)
{
    SYSTEM_CALL(sigaltstack, 0, (long)&thread->program_stack);
    thread->on_own_stack =
        thread->program_stack.ss_size < (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLER_STACK_USE;
    stack_t ours = {.ss_sp = stack_of(thread), .ss_size = SIGNAL_STACK_SIZE - sizeof *thread};
    if (thread->on_own_stack)
        SYSTEM_CALL(sigaltstack, (long)&ours);
}

int thread_sigaltstack(const stack_t *stack, stack_t *old)
{
    struct thread *thread = current;
    long result = SYSTEM_CALL(sigaltstack, (long)stack, (long)old);
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    if (thread && old && thread->on_own_stack)
        *old = thread->program_stack;
    if (thread && stack)
        choose_stack(thread);
    return 0;
}

// The first tick comes at a random time, so that short threads get their share.
static void start_timer(struct thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = (pid_t)SYSTEM_CALL(gettid, 0);
    long first = 1 + (long)(hash_mix(0, clock_ns(CLOCK_MONOTONIC)) % RING_PERIOD_NS);
    struct itimerspec times = {.it_interval.tv_nsec = RING_PERIOD_NS, .it_value.tv_nsec = first};
    thread->timer = -1;
    if (SYSTEM_CALL(timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&thread->timer) ||
        SYSTEM_CALL(timer_settime, thread->timer, 0, (long)&times))
        sampler_note_problem(RING_NO_TIMER);
}

void thread_start(struct thread *thread)
{
    current = thread;
    pthread_setspecific(thread_key, thread);
    choose_stack(thread);
    start_timer(thread);
}

static void end_thread(void *argument)
{
    struct thread *thread = argument;
    stack_t none = {.ss_flags = SS_DISABLE};
    current = NULL;
    SYSTEM_CALL(timer_delete, thread->timer);
    if (!thread->on_own_stack || !SYSTEM_CALL(sigaltstack, (long)&none))
        thread_destroy(thread);
}

static void after_fork(void)
{
    // A child has no timers, and the number may go to one of the program's.
    if (current)
        current->timer = -1;
    if (!sampler_wants_ticks())
        return;
    sampler_after_fork();
    if (current)
        start_timer(current);
}

bool timer_start_process(void)
{
    // Another library's constructor may start a thread before ours has run. Either way, the first
    // call is made while there is one thread.
    static bool tried;
    if (tried)
        return recording && sampler_wants_ticks();
    tried = true;
    int saved_errno = errno;
    struct thread *thread;
    recording = sampler_attach() && !pthread_key_create(&thread_key, end_thread) &&
                !pthread_atfork(NULL, NULL, after_fork) && (thread = thread_create());
    if (recording) {
        timer_claim_signal();
        thread_start(thread);
    }
    errno = saved_errno;
    return recording;
}

__attribute__((constructor)) static void on_load(void)
{
    timer_start_process();
}
