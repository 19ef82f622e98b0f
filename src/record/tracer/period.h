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
    PERIOD_FORGOTTEN = EVENT_PERIOD / 50,
};

// Its times are a thread's, from an event's start to the stop; 0 before the first.
struct period_watch {
    uint64_t tick; // A kernel without high-resolution timers ends a period only at its next.
    uint64_t quickest, latest;
};

static inline bool is_same_period(uint64_t ran, uint64_t other)
{
    return MAX(ran, other) - MIN(ran, other) < PERIOD_JITTER;
}

static inline bool period_is_first(const struct period_watch *watch, uint64_t ran)
{
    return ran < UINT64_C(2) * EVENT_PERIOD + watch->tick || is_same_period(ran, watch->quickest);
}

// The quickest is forgotten bit by bit, since a machine can get slower. Its late stops then agree,
// while those of a program that is mostly in the kernel are scattered over many periods.
static inline void period_note_stop(struct period_watch *watch, uint64_t ran)
{
    if (is_same_period(ran, watch->latest))
        watch->quickest += PERIOD_FORGOTTEN;
    watch->quickest = watch->latest ? MIN(ran, watch->quickest) : ran;
    watch->latest = ran;
}
