#include "agent/thread.h"

#include "burst/system.h"

#include <stdatomic.h>
#include <sys/mman.h>

_Thread_local struct thread *current_thread __attribute__((tls_model("initial-exec")));

static struct thread *_Atomic first;

struct thread *thread_list(void)
{
    return first;
}

struct thread *thread_create(void)
{
    for (struct thread *thread = first; thread; thread = thread->next)
        if (!thread->in_use && !atomic_exchange(&thread->in_use, true))
            return thread;
    long stack = SYSTEM_CALL(mmap, 0, THREAD_STACK_SIZE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1);
    if (stack < 0)
        return NULL;
    SYSTEM_CALL(mprotect, stack, PAGE, PROT_NONE);
    struct thread *thread = (struct thread *)(stack + THREAD_STACK_SIZE) - 1;
    *thread = (struct thread){.next = first, .in_use = true, .timer = -1};
    while (!atomic_compare_exchange_weak(&first, &thread->next, thread))
        continue;
    return thread;
}

void thread_release(struct thread *thread)
{
    thread->tid = 0;
    thread->in_use = false;
}

stack_t thread_own_stack(struct thread *thread)
{
    return (stack_t){.ss_sp = (char *)(thread + 1) - THREAD_STACK_SIZE,
                     .ss_size = THREAD_STACK_SIZE - sizeof *thread};
}
