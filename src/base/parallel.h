// The only place that starts threads.
#pragma once

#include "base/error.h"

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
