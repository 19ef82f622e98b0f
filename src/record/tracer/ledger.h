// Keeps the weights of visits true to CPU time. Looking for running threads overrates those that
// wait for a CPU, and underrates those that end before they can be stopped. So each thread earns
// what the kernel says it ran, each visit pays out of that, and the balance tilts the next visits.
#pragma once

#include <math.h>

// In seconds. A zeroed one is even.
struct ledger {
    double balance;
};

// What a visit should stand for, if by the clock on the wall that would be `usual`.
static inline double ledger_due(const struct ledger *ledger, double usual)
{
    const double tilt = 0.25, least = 0.125, most = 32; // The kernel's figure lags by a tick.
    return fmin(fmax(usual + tilt * (ledger->balance - usual), least * usual), most * usual);
}
