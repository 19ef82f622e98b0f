#include "timing/race.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/vec.h"

#include <math.h>

enum {
    FEWEST_TO_CHOOSE = 3,
    MOST_TO_CHOOSE = 100,
    FEWEST_TO_PROVE = 8,
    MOST_TO_PROVE = 300,
    ROUNDS_BETWEEN_LOOKS = 10,
};

static const double NARROW_ENOUGH = 1.01; // An interval's high end over its low one.
static const double SURELY_SLOWER =
    0.97;                              // Stopping just below 1 would make equal builds look slow.
static const double LEAST_GAIN = 1.01; // Moving code by some bytes can do as much.

// Lane 0 is the baseline's.
struct race_lane {
    struct entrant *entrant;
    bool has_left;
    size_t rounds;
    double logs[MOST_TO_PROVE]; // Of its costs.
};

struct heat {
    const struct track *track;
    struct race_lane lanes[MAX_ENTRANTS + 1];
    size_t lane_count, rounds;
    double started;
    uint64_t seed;
};

static struct heat *heat_create(const struct track *track, struct entrant *const *entrants,
                                size_t count)
{
    struct heat *heat = calloc(1, sizeof *heat);
    if (!heat)
        return NULL;
    heat->track = track;
    heat->lanes[0].entrant = track->baseline;
    for (size_t i = 0; i < count; i++)
        heat->lanes[i + 1].entrant = entrants[i];
    heat->lane_count = count + 1;
    heat->started = seconds_now();
    heat->seed = hash_mix(track->seed, count);
    return heat;
}

static bool is_running(const struct race_lane *lane)
{
    return !lane->has_left && !lane->entrant->failed;
}

static size_t running_entrants(const struct heat *heat)
{
    size_t count = 0;
    for (size_t i = 1; i < heat->lane_count; i++)
        count += is_running(&heat->lanes[i]);
    return count;
}

static struct error *run_round(struct heat *heat)
{
    size_t order[MAX_ENTRANTS + 1] = {0};
    for (size_t i = 0; i < heat->lane_count; i++) {
        size_t place = hash_mix(0, ++heat->seed) % (i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < heat->lane_count; i++) {
        struct race_lane *lane = &heat->lanes[order[i]];
        if (!is_running(lane))
            continue;
        double cost = 1;
        TRY(heat->track->measure(heat->track->context, lane->entrant, &cost));
        if (!lane->entrant->failed)
            lane->logs[lane->rounds++] = log(cost);
    }
    heat->rounds++;
    return NULL;
}

// How many times as fast `lane` is as `other`. Both must have run.
static struct error *compare_lanes(const struct race_lane *lane, const struct race_lane *other,
                                   struct ratio *out)
{
    double logs[MOST_TO_PROVE];
    size_t count = MIN(lane->rounds, other->rounds);
    for (size_t i = 0; i < count; i++)
        logs[i] = other->logs[i] - lane->logs[i];
    return ratio_of_pairs(logs, count, out);
}

// Each is held against the mean of all that still run, which is steadier than any one of them.
static struct error *find_ends(struct heat *heat, struct race_lane **first, struct race_lane **last)
{
    struct race_lane mean = {.rounds = heat->rounds};
    double running = (double)running_entrants(heat) + 1, best = 0, worst = INFINITY;
    for (size_t i = 0; i < heat->lane_count; i++)
        for (size_t round = 0; is_running(&heat->lanes[i]) && round < heat->rounds; round++)
            mean.logs[round] += heat->lanes[i].logs[round] / running;
    *first = *last = NULL;
    for (struct race_lane *lane = heat->lanes + 1; lane < heat->lanes + heat->lane_count; lane++) {
        struct ratio speed;
        if (!is_running(lane))
            continue;
        TRY(compare_lanes(lane, &mean, &speed));
        if (speed.value > best)
            best = speed.value, *first = lane;
        if (speed.value < worst)
            worst = speed.value, *last = lane;
    }
    return NULL;
}

// One leaves if the leader is clearly faster, or so close that the choice does not matter. Late in
// the race the last leaves too, so that the time goes to those that may win.
static struct error *thin_out(struct heat *heat, bool is_late)
{
    struct race_lane *first, *last;
    TRY(find_ends(heat, &first, &last));
    if (!first || !last)
        return NULL;
    for (struct race_lane *lane = heat->lanes + 1; lane < heat->lanes + heat->lane_count; lane++) {
        struct ratio speed;
        if (lane == first || !is_running(lane))
            continue;
        TRY(compare_lanes(lane, first, &speed));
        lane->has_left = speed.high < sqrt(NARROW_ENOUGH);
    }
    last->has_left |= is_late && last != first && running_entrants(heat) > 2;
    return NULL;
}

static double seconds_after_next_round(const struct heat *heat)
{
    return (seconds_now() - heat->started) * (double)(heat->rounds + 1) / (double)heat->rounds;
}

static struct error *run_race(struct heat *heat, double seconds, struct entrant **leader)
{
    while (heat->rounds < FEWEST_TO_CHOOSE ||
           (running_entrants(heat) > 1 && heat->rounds < MOST_TO_CHOOSE &&
            seconds_after_next_round(heat) < seconds)) {
        TRY(run_round(heat));
        if (heat->rounds % ROUNDS_BETWEEN_LOOKS == 0)
            TRY(thin_out(heat, seconds_after_next_round(heat) > seconds / 2));
    }
    for (struct race_lane *lane = heat->lanes + 1; lane < heat->lanes + heat->lane_count; lane++)
        if (!lane->entrant->failed && lane->rounds > lane->entrant->speed_up.pairs)
            TRY(compare_lanes(lane, heat->lanes, &lane->entrant->speed_up));
    struct race_lane *first, *last;
    TRY(find_ends(heat, &first, &last));
    *leader = first ? first->entrant : NULL;
    return NULL;
}

struct error *race(const struct track *track, struct entrant *const *entrants, size_t count,
                   double seconds, struct entrant **leader)
{
    struct heat *heat = heat_create(track, entrants, count);
    TRY_ALLOC(heat);
    struct error *error = run_race(heat, seconds, leader);
    free(heat);
    return error;
}

// It never stops because the result looks good: that would claim gains that are not there.
static struct error *run_proof(struct heat *heat, double seconds, struct proof *out)
{
    const struct race_lane *baseline = &heat->lanes[0], *entrant = &heat->lanes[1];
    const struct race_lane *control = &heat->lanes[2];
    for (bool is_done = false; !is_done;) {
        TRY(run_round(heat));
        if (entrant->entrant->failed)
            return NULL;
        is_done = heat->rounds == MOST_TO_PROVE ||
                  (heat->rounds >= FEWEST_TO_PROVE && seconds_after_next_round(heat) >= seconds);
        if (!is_done && heat->rounds % (2 * (size_t)ROUNDS_BETWEEN_LOOKS))
            continue;
        TRY(compare_lanes(entrant, baseline, &out->speed_up));
        is_done |= out->speed_up.high < fmax(out->speed_up.low * NARROW_ENOUGH, SURELY_SLOWER);
    }
    struct ratio over_control;
    TRY(compare_lanes(entrant, control, &over_control));
    out->is_faster =
        out->speed_up.low > 1 && over_control.low > 1 && out->speed_up.value >= LEAST_GAIN;
    return compare_lanes(control, baseline, &out->control);
}

struct error *prove(const struct track *track, struct entrant *entrant, double seconds,
                    struct proof *out)
{
    *out = (struct proof){0};
    struct heat *heat = heat_create(track, (struct entrant *[]){entrant, track->baseline}, 2);
    TRY_ALLOC(heat);
    struct error *error = run_proof(heat, seconds, out);
    free(heat);
    return error;
}
