// The only place that starts threads. It also measures how much of the time more could not share.
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stddef.h>

enum { MAX_THREADS = 256 };

// The number of CPUs that this process may run on, at most MAX_THREADS.
unsigned usable_cpus(void);

// `worker` is below the thread count, and no two tasks run at once with the same one.
typedef struct error *parallel_task(void *context, unsigned worker, size_t index);

// Runs `task` for each index below `count`, starting them in ascending order, on up to `threads`
// threads with the caller as one. Fewer run if the system gives no more, so a task must not wait
// for a later one. After a failure no task starts, and the error is that of the lowest index.
MUST_CHECK struct error *parallel_for(unsigned threads, size_t count, parallel_task *task,
                                      void *context);

// The same for tasks of which each thread brings one, so that more threads make them shorter.
MUST_CHECK struct error *parallel_for_shares(unsigned threads, size_t count, parallel_task *task,
                                             void *context);

// These bracket what only one thread does at a time. They nest.
void exclusive_begin(void);
void exclusive_end(void);

void lock_shared(pthread_mutex_t *lock);

static inline void unlock_shared(pthread_mutex_t *lock)
{
    exclusive_end();
    pthread_mutex_unlock(lock);
}

// How long the calling thread has been in loops so far, less what no number of threads could have
// shortened: each loop's longest task, or else all that its tasks did exclusively.
double shareable_seconds(void);
