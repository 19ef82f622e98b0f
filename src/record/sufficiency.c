#include "record/sufficiency.h"

#include "base/numbers.h"

#include <math.h>

// With fewer, two halves agree too easily, and miss any part of under a few hundredths.
enum { FEWEST_BURSTS = 300 };

static const double MOST_MISPLACED = 0.04; // The share of the counts that chance may misplace.

// Neither part changes with the address that the code is loaded at.
static size_t slot_of(uint64_t from, uint64_t to)
{
    return hash_mix(from % 4096, (to - from) % (1 << 20)) % SUFFICIENCY_SLOTS;
}

static void add(struct sufficiency *sufficiency, size_t slot, uint64_t count)
{
    size_t half = sufficiency->bursts % 2;
    sufficiency->counts[slot][half] += count;
    sufficiency->totals[half] += count;
}

void sufficiency_add(struct sufficiency *sufficiency, const struct burst_output *burst)
{
    uint64_t before = sufficiency->totals[sufficiency->bursts % 2];
    const struct burst_sample *sample;
    for (size_t at = 0; (sample = burst_next_sample(burst, &at));) {
        const uint64_t *ends = &sample->addresses[sample->frame_count];
        for (size_t i = 0; i < sample->branch_count; i++)
            add(sufficiency, slot_of(ends[2 * i], ends[2 * i + 1]), sample->copies);
        if (!sample->branch_count)
            add(sufficiency, slot_of(sample->addresses[0], sample->addresses[0]), sample->copies);
    }
    sufficiency->bursts += sufficiency->totals[sufficiency->bursts % 2] > before;
}

double sufficiency_factor(const struct sufficiency *sufficiency)
{
    if (sufficiency->bursts < 2)
        return sufficiency->bursts ? FEWEST_BURSTS : 0;
    double apart = 0;
    for (size_t i = 0; i < SUFFICIENCY_SLOTS; i++)
        apart += fabs((double)sufficiency->counts[i][0] / (double)sufficiency->totals[0] -
                      (double)sufficiency->counts[i][1] / (double)sufficiency->totals[1]);
    double misplaced = apart / 4; // Each misplaced count is missing in one place, extra in another.
    return fmax(pow(misplaced / MOST_MISPLACED, 2),
                (double)FEWEST_BURSTS / (double)sufficiency->bursts);
}
