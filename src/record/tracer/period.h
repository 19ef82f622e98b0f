// Telling whether an event stopped a thread at the end of its first period, or of a later one.
//
// The thread's clock runs on until it has stopped. Where interrupts are slow, as in some virtual
// machines, that takes a whole period more. So a stop is judged beside the quickest ones.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

// In nanoseconds.
enum {
    EVENT_PERIOD = 50000,
    PERIOD_JITTER = EVENT_PERIOD * 3 / 5,
    PERIOD_FORGOTTEN = EVENT_PERIOD / 100, // At each stop, since a machine can get slower.
};

struct period_watch {
    uint64_t tick;     // A kernel without high-resolution timers ends a period only at its next.
    uint64_t quickest; // Of the recent stops; 0 before the first.
};

// `ran` is the thread's time from the event's start to the stop.
static inline void period_note_stop(struct period_watch *watch, uint64_t ran)
{
    watch->quickest = watch->quickest ? MIN(ran, watch->quickest + PERIOD_FORGOTTEN) : ran;
}

static inline bool period_is_first(const struct period_watch *watch, uint64_t ran)
{
    return ran < MAX(UINT64_C(2) * EVENT_PERIOD + watch->tick, watch->quickest + PERIOD_JITTER);
}
