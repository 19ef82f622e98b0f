#include "base/parallel.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <sched.h>
#include <stdatomic.h>

// No task recurses on its input, and small stacks spare the address space.
enum { STACK_SIZE = 1 << 20 };

enum { LOCK_TRIES = 1000 };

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
    double longest_task, exclusive;
};

// With any other model, a thread would allocate this at its first use, and abort if it could not.
__attribute__((tls_model("initial-exec"))) static _Thread_local struct {
    double shareable, exclusive, exclusive_start;
    unsigned exclusive_depth;
} meter;

void exclusive_begin(void)
{
    if (!meter.exclusive_depth++)
        meter.exclusive_start = seconds_now();
}

void exclusive_end(void)
{
    if (!--meter.exclusive_depth)
        meter.exclusive += seconds_now() - meter.exclusive_start;
}

// Most locks are held for less time than it takes to fall asleep and be woken. Trying first takes
// a fifth off the time to generate GDB's profile without contexts.
void lock_shared(pthread_mutex_t *lock)
{
    unsigned tries = 0;
    while (tries < LOCK_TRIES && pthread_mutex_trylock(lock))
        tries++;
    if (tries == LOCK_TRIES)
        pthread_mutex_lock(lock);
    exclusive_begin();
}

double shareable_seconds(void)
{
    return meter.shareable;
}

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
    double exclusive = meter.exclusive;
    for (double start = seconds_now(); !atomic_load(&loop->failed);) {
        size_t index = atomic_fetch_add(&loop->next, 1);
        if (index >= loop->count)
            break;
        struct error *error = loop->task(loop->context, worker->number, index);
        double end = seconds_now();
        worker->longest_task = MAX(worker->longest_task, end - start);
        start = end;
        if (error) {
            worker->error = error;
            worker->index = index;
            atomic_store(&loop->failed, true);
        }
    }
    worker->exclusive = meter.exclusive - exclusive;
    return NULL;
}

// The kernel may queue a new thread behind its creator while another CPU idles, for 2 ms in every
// other loop on a virtual machine. So if there are CPUs enough, the others keep off the caller's.
static void keep_off_own_cpu(pthread_attr_t *attributes, unsigned threads)
{
    cpu_set_t cpus;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof cpus, &cpus) || (unsigned)CPU_COUNT(&cpus) < threads)
        return;
    CPU_CLR(own, &cpus);
    pthread_attr_setaffinity_np(attributes, sizeof cpus, &cpus);
}

// Returns how many workers there are, with the caller.
static unsigned start_workers(struct loop *loop, unsigned threads, struct worker *workers)
{
    workers[0] = (struct worker){.loop = loop};
    threads = (unsigned)MIN(MIN(threads, loop->count), MAX_THREADS);
    if (threads <= 1)
        return 1;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    keep_off_own_cpu(&attributes, threads);
    unsigned started = 1;
    for (; started < threads; started++) {
        workers[started] = (struct worker){.loop = loop, .number = started};
        if (pthread_create(&workers[started].thread, &attributes, work, &workers[started]))
            break;
    }
    pthread_attr_destroy(&attributes);
    return started;
}

static struct error *first_failure(struct worker *workers, unsigned count)
{
    struct worker *first = workers;
    for (struct worker *other = workers + 1; other < workers + count; other++) {
        if (other->error && (!first->error || other->index < first->index)) {
            error_free(first->error);
            first = other;
        } else {
            error_free(other->error);
        }
    }
    return first->error;
}

static struct error *run_loop(struct loop *loop, unsigned threads, bool tasks_shrink)
{
    struct worker workers[MAX_THREADS];
    unsigned count = start_workers(loop, threads, workers);
    double start = seconds_now(), shareable = meter.shareable, longest_task = 0, exclusive = 0;
    work(&workers[0]);
    for (unsigned i = 0; i < count; i++) {
        if (i)
            pthread_join(workers[i].thread, NULL);
        longest_task = MAX(longest_task, tasks_shrink ? 0 : workers[i].longest_task);
        exclusive += workers[i].exclusive;
    }
    double seconds = seconds_now() - start;
    meter.shareable = shareable + MAX(seconds - MAX(longest_task, exclusive), 0);
    return first_failure(workers, count);
}

struct error *parallel_for(unsigned threads, size_t count, parallel_task *task, void *context)
{
    return run_loop(&(struct loop){.task = task, .context = context, .count = count}, threads,
                    false);
}

struct error *parallel_for_shares(unsigned threads, size_t count, parallel_task *task,
                                  void *context)
{
    return run_loop(&(struct loop){.task = task, .context = context, .count = count}, threads,
                    true);
}
