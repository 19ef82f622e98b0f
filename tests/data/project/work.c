#include "work.h"

__attribute__((noinline)) static unsigned scramble(unsigned value)
{
    if (value % 64 == 0)
        return value / 7 + 11;
    return value * 2654435761U + 1;
}

unsigned churn(unsigned seed, long rounds)
{
    for (long i = 0; i < rounds; i++) {
        seed = scramble(seed);
        if (seed % 16)
            seed = step(seed);
    }
    return seed;
}
