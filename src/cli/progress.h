// A progress bar on standard error, for work that lasts over a second. Logs get none.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Zeroed, it has not started.
struct progress {
    double started, drawn;
    bool visible;
};

// Whether standard error is a terminal that can show one.
bool progress_is_possible(void);

// `context` is a struct progress, and `total` is 0 if it is unknown.
void progress_update(void *context, uint64_t bytes_done, uint64_t total);

void progress_clear(struct progress *progress);
