#include "base/parallel.h"

#include "base/numbers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// No task recurses on its input, and small stacks spare the address space.
enum { STACK_SIZE = 1 << 20 };

struct loop {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
};

struct worker {
    struct loop *loop;
    unsigned number;
    pthread_t thread;
    struct error *error;
    size_t index;
};

unsigned usable_cpus(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        return MAX_THREADS; // It fails only where there are more CPUs than the set can hold.
    return MIN((unsigned)CPU_COUNT(&cpus), MAX_THREADS);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct loop *loop = worker->loop;
    while (!atomic_load(&loop->failed)) {
        size_t index = atomic_fetch_add(&loop->next, 1);
        if (index >= loop->count)
            break;
        struct error *error = loop->task(loop->context, worker->number, index);
        if (error) {
            worker->error = error;
            worker->index = index;
            atomic_store(&loop->failed, true);
        }
    }
    return NULL;
}

struct error *parallel_for(unsigned threads, size_t count, parallel_task *task, void *context)
{
    struct loop loop = {.task = task, .context = context, .count = count};
    struct worker workers[MAX_THREADS];
    workers[0] = (struct worker){.loop = &loop};

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    unsigned started = 1;
    for (; started < MIN(MIN(threads, count), MAX_THREADS); started++) {
        workers[started] = (struct worker){.loop = &loop, .number = started};
        if (pthread_create(&workers[started].thread, &attributes, work, &workers[started]))
            break;
    }
    pthread_attr_destroy(&attributes);
    work(&workers[0]);

    struct worker *first = &workers[0];
    for (unsigned i = 1; i < started; i++) {
        struct worker *other = &workers[i];
        pthread_join(other->thread, NULL);
        if (other->error && (!first->error || other->index < first->index)) {
            error_free(first->error);
            first = other;
        } else {
            error_free(other->error);
        }
    }
    return first->error;
}
