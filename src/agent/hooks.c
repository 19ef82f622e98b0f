// The functions of the C library that the agent stands in front of. They are all that it exports.
#include "agent/libc.h"
#include "agent/sampler.h"
#include "agent/tick_signal.h"
#include "agent/timer.h"
#include "base/numbers.h"
#include "burst/system.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum { MAX_ERRNO = 4095 };

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.

// The definition that ours hides. It is looked up once.
#define NEXT(name) ((__typeof__(&(name)))next_definition(&next_##name, #name))

static void *_Atomic next_pthread_create, *_Atomic next_thrd_create, *_Atomic next_timer_create,
    *_Atomic next_sigaction, *_Atomic next_prctl;

// After any of these, the tracer may be refused.
#define ID_SETTERS(X)                                    \
    X(setuid, (uid_t a), (a))                            \
    X(setgid, (gid_t a), (a))                            \
    X(seteuid, (uid_t a), (a))                           \
    X(setegid, (gid_t a), (a))                           \
    X(setreuid, (uid_t a, uid_t b), (a, b))              \
    X(setregid, (gid_t a, gid_t b), (a, b))              \
    X(setresuid, (uid_t a, uid_t b, uid_t c), (a, b, c)) \
    X(setresgid, (gid_t a, gid_t b, gid_t c), (a, b, c))

static void *next_definition(void *_Atomic *known, const char *name)
{
    if (!*known)
        *known = dlsym ? dlsym(RTLD_NEXT, name) : _dl_sym(RTLD_NEXT, name, known);
    return *known;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists have their own.
#define DEFINE_ID_SETTER(name, parameters, arguments) \
    static void *_Atomic next_##name;                 \
    EXPORT int name parameters                        \
    {                                                 \
        int result = NEXT(name) arguments;            \
        timer_wake();                                 \
        return result;                                \
    }
// NOLINTEND(bugprone-macro-parentheses)
ID_SETTERS(DEFINE_ID_SETTER)

// These may first be called from a signal handler, where dlsym() is not safe.
__attribute__((constructor)) static void look_up_early(void)
{
    (void)NEXT(sigaction);
    (void)NEXT(prctl);
#define LOOK_UP(name, ...) (void)NEXT(name);
    ID_SETTERS(LOOK_UP)
}

// Ends in a tail call, so that it shows in no backtrace.
static void *run_thread(void *argument)
{
    struct thread *thread = argument;
    timer_start_thread(thread);
    return thread->routine(thread->argument);
}

static struct thread *prepare_thread(void *(*routine)(void *), void *argument)
{
    if (!timer_start_process() || !agent_enter())
        return NULL;
    struct thread *thread = thread_create();
    agent_leave();
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
    } else {
        sampler_note_problem(RING_NO_TIMER);
    }
    return thread;
}

static void claim_signal(void)
{
    if (agent_enter()) {
        tick_signal_claim();
        agent_leave();
    }
}

static int finish_creation(struct thread *thread, int failure)
{
    claim_signal();
    if (failure)
        thread_release(thread);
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
        claim_signal();
    return result;
}

static long set_errno(long result)
{
    if (result >= 0 || result < -MAX_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    long result;
    if (stack && current_thread && agent_enter()) {
        result = tick_stack_change(current_thread, stack, old);
        agent_leave();
    } else {
        result = SYSTEM_CALL(sigaltstack, (long)stack, (long)old);
        if (!result && current_thread)
            tick_stack_hide(current_thread, old);
        if (!result && stack)
            current_thread = NULL; // The agent has retired, and its stack is out of the way.
    }
    return (int)set_errno(result);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction changed;
    if (action) {
        changed = *action;
        tick_action_adjust(&changed);
    }
    int result = NEXT(sigaction)(number, action ? &changed : NULL, old);
    if (!result && old)
        tick_action_hide(old);
    if (!result && action && tick_action_note(number, &changed) && agent_enter()) {
        tick_action_follow();
        agent_leave();
    }
    return result;
}

static void take_words(va_list arguments, long *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = va_arg(arguments, long);
}

// A program that filters its own system calls could be killed for one of ours. The filter itself
// may be installed out of our sight, so the step that must come before it counts too.
static void retire_if_sandboxing(long call, long request)
{
    if (call == SYS_seccomp
            ? request == SECCOMP_SET_MODE_STRICT || request == SECCOMP_SET_MODE_FILTER
            : call == SYS_prctl && (request == PR_SET_NO_NEW_PRIVS || request == PR_SET_SECCOMP)) {
        timer_start_process();
        agent_retire();
    }
}

EXPORT int prctl(int option, ...)
{
    long words[4];
    va_list arguments;
    va_start(arguments, option);
    take_words(arguments, words, COUNT_OF(words));
    va_end(arguments);
    retire_if_sandboxing(SYS_prctl, option);
    int result = NEXT(prctl)(option, words[0], words[1], words[2], words[3]);
    if (option == PR_SET_DUMPABLE)
        timer_wake();
    return result;
}

EXPORT long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    take_words(arguments, words, COUNT_OF(words));
    va_end(arguments);
    retire_if_sandboxing(number, (int)words[0]);
    long result = call_system(number, words);
    if (number == SYS_prctl && (int)words[0] == PR_SET_DUMPABLE)
        timer_wake();
    return set_errno(result);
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
