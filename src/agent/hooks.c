// The functions of the C library that the agent stands in front of. They are all that it exports.
#include "agent/sampler.h"
#include "agent/timer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <threads.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.

// The definition that ours hides. It is looked up once.
#define NEXT(name) ((__typeof__(&(name)))next_definition(&next_##name, #name))

static void *_Atomic next_pthread_create, *_Atomic next_thrd_create, *_Atomic next_timer_create,
    *_Atomic next_sigaction, *_Atomic next_prctl;

static void *next_definition(void *_Atomic *known, const char *name)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

// These two may first be called from a signal handler, where dlsym() is not safe.
__attribute__((constructor)) static void look_up_early(void)
{
    (void)NEXT(sigaction);
    (void)NEXT(prctl);
}

// Ends in a tail call, so that it shows in no backtrace.
static void *run_thread(void *argument)
{
    struct thread *thread = argument;
    timer_claim_signal();
    thread_start(thread);
    return thread->routine(thread->argument);
}

static struct thread *prepare_thread(void *(*routine)(void *), void *argument)
{
    struct thread *thread = timer_start_process() ? thread_create() : NULL;
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
    }
    return thread;
}

static int finish_creation(struct thread *thread, int failure)
{
    timer_claim_signal();
    if (failure)
        thread_destroy(thread);
    return failure;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
                          void *argument)
{
    struct thread *thread = prepare_thread(routine, argument);
    if (!thread)
        return NEXT(pthread_create)(id, attributes, routine, argument);
    return finish_creation(thread, NEXT(pthread_create)(id, attributes, run_thread, thread));
}

// The two kinds of thread differ only in the type of their result, which is in the same register.
EXPORT int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
    typedef void any_function(void);
    struct thread *thread = prepare_thread((void *(*)(void *))(any_function *)routine, argument);
    if (!thread)
        return NEXT(thrd_create)(id, routine, argument);
    return finish_creation(thread,
                           NEXT(thrd_create)(id, (thrd_start_t)(any_function *)run_thread, thread));
}

// With SIGEV_THREAD, glibc starts a thread without going through pthread_create().
EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *id)
{
    int result = NEXT(timer_create)(clock, event, id);
    if (timer_start_process())
        timer_claim_signal();
    return result;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    return thread_sigaltstack(stack, old);
}

// An alternate stack may have room for just one signal, so ticks wait while a handler is on it.
EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    const unsigned long tick = 1UL << (TICK_SIGNAL - 1); // sigaddset() refuses it.
    struct sigaction changed;
    if (action && action->sa_flags & SA_ONSTACK) {
        changed = *action;
        changed.sa_mask.__val[0] |= tick;
        action = &changed;
    }
    int result = NEXT(sigaction)(number, action, old);
    if (!result && old && old->sa_flags & SA_ONSTACK)
        old->sa_mask.__val[0] &= ~tick;
    return result;
}

// A program that filters its own system calls could be killed for one of ours.
EXPORT int prctl(int option, ...)
{
    unsigned long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (int i = 0; i < 4; i++)
        words[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    if ((option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) && timer_start_process())
        sampler_give_up(RING_SANDBOX);
    return NEXT(prctl)(option, words[0], words[1], words[2], words[3]);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// GCC's AddressSanitizer would otherwise refuse to start behind a preloaded library.
// NOLINTBEGIN(bugprone-reserved-identifier)
EXPORT const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)
