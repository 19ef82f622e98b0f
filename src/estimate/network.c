// Iteratively reweighted least squares. Each round takes three steps:
//
// 1. Every flow gets a target, the weighted mean of what its measurements say, and a variance. The
//    weights depend on the current amounts, since the noise of a count grows with its mean.
// 2. Every junction gets a price, such that the amounts
//        target + variance * (the price where the flow ends - the price where it starts)
//    balance everywhere. These are Kirchhoff's equations, with variances for conductances.
// 3. The flows take those amounts, but none falls by more than a fixed factor, so all stay
// positive.
#include "estimate/network.h"

#include "estimate/linear.h"

#include <math.h>

enum { ENDS = 3, ROUNDS = 30 };

#define STEP_LENGTH 0.8 // Full steps can swing to and fro.
#define STEEPEST_FALL 0.2
#define LEAST_AMOUNT 1e-7
// Junctions leak this little, which keeps rounding errors from making the equations singular.
#define LEAK 1e-9

static const double signs[ENDS] = {-1, 1, 1};

struct flow_state {
    uint32_t junctions[ENDS];
    uint32_t cells[ENDS]; // Cell N joins end N and the next.
    double weight, weighted_sum;
};

struct solver {
    struct network *network;
    struct flow_state *states;
    struct linear_system system;
};

static struct error *plan(struct solver *solver)
{
    TRY_ALLOC(solver->states);
    for (size_t i = 0; i < solver->network->flows.count; i++) {
        const struct flow *flow = &solver->network->flows.items[i];
        struct flow_state *state = &solver->states[i];
        *state = (struct flow_state){.junctions = {flow->from, flow->to, flow->also_to}};
        for (size_t end = 0; end < ENDS; end++) {
            uint32_t one = state->junctions[end], other = state->junctions[(end + 1) % ENDS];
            state->cells[end] = NONE;
            if (one != NONE && other != NONE)
                TRY(linear_cell(&solver->system, one, other, &state->cells[end]));
        }
    }
    return linear_plan(&solver->system);
}

static void weigh(struct solver *solver, const struct measurement *measurement)
{
    const struct flow *flows = solver->network->flows.items;
    double rate = measurement->rate;
    if (measurement->whole != NONE)
        rate /= flows[measurement->whole].amount;
    double mean = rate * flows[measurement->flow].amount;
    double variance = mean * (1 + measurement->doubt * mean);
    double weight = rate / variance;
    // A stall can add any number of samples, so an excess pulls no harder than one deviation does.
    double excess = measurement->events - mean;
    if (excess > 0 && excess * excess > variance + 1)
        weight *= sqrt(variance + 1) / excess;
    struct flow_state *state = &solver->states[measurement->flow];
    state->weight += weight * rate;
    state->weighted_sum += weight * measurement->events;
}

static void add_to_equations(struct linear_system *system, const struct flow_state *state)
{
    double variance = 1 / state->weight, target = state->weighted_sum * variance;
    for (size_t end = 0; end < ENDS; end++) {
        uint32_t junction = state->junctions[end], cell = state->cells[end];
        if (junction == NONE)
            continue;
        system->cells[junction] += variance * (1 + LEAK);
        system->right[junction] -= signs[end] * target;
        // A cell off the diagonal stands for its mirror image too.
        if (cell != NONE)
            system->cells[cell] +=
                signs[end] * signs[(end + 1) % ENDS] * variance * (cell == junction ? 2 : 1);
    }
}

static double balanced_amount(const struct linear_system *system, const struct flow_state *state)
{
    double sum = state->weighted_sum;
    for (size_t end = 0; end < ENDS; end++)
        if (state->junctions[end] != NONE)
            sum += signs[end] * system->solution[state->junctions[end]];
    return sum / state->weight;
}

static void improve(struct solver *solver)
{
    struct network *network = solver->network;
    for (size_t i = 0; i < network->measurements.count; i++)
        weigh(solver, &network->measurements.items[i]);
    linear_clear(&solver->system);
    for (size_t i = 0; i < network->flows.count; i++)
        add_to_equations(&solver->system, &solver->states[i]);
    linear_solve(&solver->system);
    for (size_t i = 0; i < network->flows.count; i++) {
        struct flow_state *state = &solver->states[i];
        double *amount = &network->flows.items[i].amount;
        double least = MAX(*amount * STEEPEST_FALL, LEAST_AMOUNT);
        double change = balanced_amount(&solver->system, state) - *amount;
        *amount = fmax(*amount + STEP_LENGTH * change, least);
        state->weight = state->weighted_sum = 0;
    }
}

struct error *network_solve(struct network *network)
{
    struct solver solver = {network, calloc(network->flows.count + 1, sizeof(struct flow_state)),
                            .system = {.size = network->junction_count}};
    struct error *error = plan(&solver);
    for (int round = 0; !error && round < ROUNDS; round++)
        improve(&solver);
    free(solver.states);
    linear_deinit(&solver.system);
    return error;
}

void network_deinit(struct network *network)
{
    VEC_FREE(&network->flows);
    VEC_FREE(&network->measurements);
}
