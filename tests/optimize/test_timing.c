// The rounds of timing/, against runs whose costs are drawn as a noisy machine would give them.
#include "base/numbers.h"
#include "timing/race.h"

#include <stdio.h>
#include <stdlib.h>

enum { ENTRANTS = 5 };

struct machine {
    uint64_t seed;
    bool is_slow;
};

static double chance(struct machine *machine)
{
    return (double)(hash_mix(0, ++machine->seed) >> 11) * 0x1p-53;
}

// Its speed jumps by a third now and then, and one run in twenty is held up badly.
static struct error *measure(void *context, struct entrant *entrant, double *cost)
{
    struct machine *machine = context;
    machine->is_slow ^= chance(machine) < 0.2;
    *cost = (machine->is_slow ? 1.33 : 1) * (1 + 0.1 * chance(machine)) *
            (chance(machine) < 0.05 ? 3 : 1) / *(const double *)entrant->build;
    return NULL;
}

// Prints in how many trials a gain was claimed, the last entrant led, and the interval held the
// leader's true speed-up.
int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    double plain = 1, gain = strtod(argv[1], NULL), seconds = strtod(argv[2], NULL);
    unsigned claimed = 0, found = 0, covered = 0;
    struct machine machine = {0};
    for (long trial = strtol(argv[3], NULL, 10); trial > 0; trial--) {
        struct entrant baseline = {.build = &plain}, entrants[ENTRANTS], *field[ENTRANTS], *leader;
        for (size_t i = 0; i < ENTRANTS; i++) {
            entrants[i] = (struct entrant){.build = i == ENTRANTS - 1 ? &gain : &plain};
            field[i] = &entrants[i];
        }
        struct track track = {measure, &machine, &baseline, (uint64_t)trial};
        struct proof proof;
        if (race(&track, field, ENTRANTS, seconds, &leader) ||
            prove(&track, leader, seconds, &proof))
            abort();
        double truth = *(const double *)leader->build;
        claimed += proof.is_faster;
        found += leader == field[ENTRANTS - 1];
        covered += proof.speed_up.low <= truth && truth <= proof.speed_up.high;
    }
    printf("%u %u %u\n", claimed, found, covered);
    return 0;
}
