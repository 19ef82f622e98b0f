// A network of flows with noisy measurements, and the amounts that explain those best while all
// that enters a junction also leaves it. It knows nothing of code.
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

#define NONE UINT32_MAX

// Any of the junctions may be NONE, the outside world.
struct flow {
    uint32_t from, to;
    uint32_t also_to; // Gets the same amount as `to`: a call enters its callee, and goes on too.
    double amount;    // A positive first guess, and then the result.
};

// A count of random events, whose mean is `rate` times the flow's amount. With a `whole`, the mean
// is `rate` times the flow's share of that other flow.
struct measurement {
    uint32_t flow, whole;
    float events, rate;
    float doubt; // The relative variance of `rate`, which no number of events overcomes.
};

struct network {
    uint32_t junction_count;
    VEC(struct flow) flows; // Each needs a measurement.
    VEC(struct measurement) measurements;
};

MUST_CHECK struct error *network_solve(struct network *network);

void network_deinit(struct network *network);
