#include "record/call_time.h"

#include "burst/system.h"

#include <math.h>

enum {
    TURNS = 40,
    WORK_TIME = 8 * TURNS + 80, // As a burst would have it; the loop's end is a surprise.
    ROUNDS = 16,
    TRIES = 12,
    KERNEL_WORK_TIME = 5000,
};

// The rest of a call that does nothing passes in the kernel with interrupts on.
static const double USER_SHARE = 0.85;

__attribute__((noinline, aligned(64), no_sanitize("address", "undefined", "thread"))) static void
work(void)
{
    static volatile unsigned sum;
#pragma GCC unroll 1
    for (unsigned i = 0; i < TURNS; i++)
        sum += i;
}

// Other processes can only add time, so the least is the truth.
static double least_nanoseconds(unsigned calls)
{
    double least = INFINITY;
    for (unsigned try = 0; try < TRIES; try++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (unsigned round = 0; round < ROUNDS; round++) {
            work();
            if (calls)
                SYSTEM_CALL(getppid, 0);
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        least = fmin(least, (double)(end.tv_sec - start.tv_sec) * 1e9 +
                                (double)(end.tv_nsec - start.tv_nsec));
    }
    return fmax(least, 1);
}

struct call_time call_time_measure(void)
{
    double time = (double)WORK_TIME * fmax(least_nanoseconds(1) / least_nanoseconds(0) - 1, 0);
    return (struct call_time){(int64_t)(USER_SHARE * time), (int64_t)time + KERNEL_WORK_TIME};
}
