// When the threads are looked at next, and what a visit then weighs.
//
// Rounds come at random moments, and each visits every thread that is running. So a thread is
// visited in proportion to its CPU time, however short its life. When visits are dear, rounds are
// spread out to keep within the budget, and each visit weighs more: else the dear parts of a run
// would count for less than the others.
#pragma once

#include <stdint.h>

// Times are in seconds.
struct pace {
    double budget;     // The share of a thread's time that it may lose.
    double visit_cost; // Recent means: to the thread,
    double round_cost; // and to us, of looking.
    double run_share;  // And of the time that a visit stands for, over that of its round.
    double allowance;  // What the first visits may cost beyond the budget.
    double overspent;  // What visits have cost beyond the budget, and later ones must save.
    double due, interval;
    uint64_t seed;
};

void pace_start(struct pace *pace, double budget, double now);

// Starts the round that is due, and returns the time that each of its visits stands for.
double pace_begin_round(struct pace *pace, double now);

// A visit that stands for this time has a weight of 1.
double pace_unit(const struct pace *pace);

void pace_add_visit(struct pace *pace, double cost, double seconds, double run_share);
void pace_add_round(struct pace *pace, double cost);

uint64_t pace_random(struct pace *pace);
