#include "record/call_time.h"

#include "burst/system.h"

#include <math.h>

enum {
    TURNS = 40,
    WORK_TIME = 8 * TURNS + 80, // As a burst would have it; the loop's end is a surprise.
    ROUNDS = 16,
    TRIES = 12,
    LOOP_ROUNDS = 256,
    KERNEL_WORK_TIME = 5000,
    VDSO_TIME = 100, // Of the code around a clock read, which a burst runs and counts itself.
};

__attribute__((noinline, aligned(64), no_sanitize("address", "undefined", "thread"))) static void
work(void)
{
    static volatile unsigned sum;
#pragma GCC unroll 1
    for (unsigned i = 0; i < TURNS; i++)
        sum += i;
}

enum between { NOTHING, A_SYSTEM_CALL, A_CLOCK_READ };

void call_time_loop(void)
{
    for (unsigned round = 0; round < LOOP_ROUNDS; round++) {
        work();
        SYSTEM_CALL(getppid, 0);
    }
}

// Other processes can only add time, so the least is the truth.
static double least_nanoseconds(enum between between)
{
    double least = INFINITY;
    for (unsigned try = 0; try < TRIES; try++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (unsigned round = 0; round < ROUNDS; round++) {
            work();
            if (between == A_SYSTEM_CALL)
                SYSTEM_CALL(getppid, 0);
            else if (between == A_CLOCK_READ)
                clock_gettime(CLOCK_MONOTONIC, &end);
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        least = fmin(least, (double)(end.tv_sec - start.tv_sec) * 1e9 +
                                (double)(end.tv_nsec - start.tv_nsec));
    }
    return fmax(least, 1);
}

struct call_time call_time_measure(double user_share)
{
    double unit = least_nanoseconds(NOTHING) / (double)WORK_TIME;
    double call = fmax(least_nanoseconds(A_SYSTEM_CALL) / unit - (double)WORK_TIME, 0);
    double clock =
        fmax(least_nanoseconds(A_CLOCK_READ) / unit - (double)(WORK_TIME + VDSO_TIME), 0);
    double seen = fmax(user_share * (call + (double)WORK_TIME) - (double)WORK_TIME, 0);
    return (struct call_time){(int64_t)seen, (int64_t)call + KERNEL_WORK_TIME, (int64_t)clock};
}
