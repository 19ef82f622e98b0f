// Things that the user should know and that do not stop the job. The library collects them and
// the command line prints them.
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <pthread.h>

enum { MAX_WARNINGS = 100 };

struct warnings {
    pthread_mutex_t lock;
    VEC(char *) messages; // Distinct and sorted, so that threads do not show in their order.
    bool incomplete;      // Some were left out, past MAX_WARNINGS or for lack of memory.
};

#define WARNINGS_INIT {.lock = PTHREAD_MUTEX_INITIALIZER}

// Any thread may call this. A message is worded as an error is: file, place, cause and remedy.
PRINTF_LIKE(2) void warnings_add(struct warnings *warnings, const char *format, ...);

void warnings_deinit(struct warnings *warnings);
