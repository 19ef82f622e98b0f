// timing/ finds which of several builds is the fastest, on a machine whose speed keeps changing.
// A round runs each of them once, in a new random order, and only runs of one round are compared.
//
// The fastest of several owes something to luck. So race() only chooses, and prove() measures the
// choice in rounds of its own.
#pragma once

#include "timing/ratio.h"

#include <stdint.h>

struct entrant {
    void *build;           // For `measure`.
    bool failed;           // `measure` sets this in place of giving a cost. It then runs no more.
    struct ratio speed_up; // Over the baseline, as race() found it.
};

struct track {
    // One run. The cost is above 0, and less is better. The baseline may not fail, but by an error.
    struct error *(*measure)(void *context, struct entrant *entrant, double *cost);
    void *context;
    struct entrant *baseline;
    uint64_t seed; // Of the order in each round.
};

enum { MAX_ENTRANTS = 16 };

// Takes about `seconds` at most, unless a few rounds take longer. Entrants that are clearly slower
// than another leave early. `*leader` is NULL if all failed.
MUST_CHECK struct error *race(const struct track *track, struct entrant *const *entrants,
                              size_t count, double seconds, struct entrant **leader);

struct proof {
    struct ratio speed_up;
    struct ratio control; // Of the baseline over itself, which shows the noise.
    bool is_faster;       // Than both runs of the baseline, and by enough to matter.
};

// `*out` means nothing if the entrant fails.
MUST_CHECK struct error *prove(const struct track *track, struct entrant *entrant, double seconds,
                               struct proof *out);
