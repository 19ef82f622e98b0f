#include "record/tracer/pace.h"

#include "base/numbers.h"

#include <math.h>

static const double CHEAPEST_VISIT = 100e-6;
static const double DEAREST_VISIT = 4e-3; // A virtual machine's pause must not stop the sampling.
static const double FIRST_COSTS = 4e-3;   // Of opening files, and of translating the hot code.
static const double MOST_OWN_SHARE = 0.1; // Of a CPU, for looking at thousands of threads.
static const double LONGEST_ROUND = 0.25; // If one is later than this, we were stopped.
static const double VISITS_REMEMBERED = 64;
static const double VISITS_TO_REPAY = 8; // The mean cost takes seconds to learn, and a run may not.

uint64_t pace_random(struct pace *pace)
{
    return hash_mix(0, ++pace->seed);
}

double pace_unit(const struct pace *pace)
{
    return CHEAPEST_VISIT / pace->budget;
}

// The chance keeps rounds out of step with a program that has a rhythm of its own.
static void plan_round(struct pace *pace, double now)
{
    double cost = pace->visit_cost + pace->overspent / VISITS_TO_REPAY;
    pace->interval = fmax(pace_unit(pace), fmax(cost / (pace->budget * pace->run_share),
                                                pace->round_cost / MOST_OWN_SHARE));
    pace->due = now + pace->interval * (0.5 + (double)(pace_random(pace) >> 11) * 0x1p-53);
}

void pace_start(struct pace *pace, double budget, double now)
{
    *pace = (struct pace){budget, CHEAPEST_VISIT, .run_share = 1, .allowance = FIRST_COSTS,
                          .seed = (uint64_t)(now * 1e9)};
    plan_round(pace, now);
}

double pace_begin_round(struct pace *pace, double now)
{
    double time = pace->interval + fmin(now - pace->due, LONGEST_ROUND);
    plan_round(pace, now);
    return time;
}

void pace_add_visit(struct pace *pace, double cost, double seconds, double run_share)
{
    pace->run_share += (run_share - pace->run_share) / VISITS_REMEMBERED;
    cost = fmin(cost, DEAREST_VISIT);
    double allowed = fmin(pace->allowance, fmax(cost - pace->visit_cost, 0));
    pace->allowance -= allowed;
    pace->overspent = fmax(pace->overspent + cost - allowed - pace->budget * seconds, 0);
    pace->visit_cost += (cost - allowed - pace->visit_cost) / VISITS_REMEMBERED;
}

void pace_add_round(struct pace *pace, double cost)
{
    pace->round_cost += (cost - pace->round_cost) / VISITS_REMEMBERED;
}
