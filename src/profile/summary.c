#include "profile/summary.h"

#include "base/map.h"
#include "base/pages.h"
#include "base/sort.h"
#include "profile/merge.h"

enum { TOP_CUTOFF = 100000 };

static const uint32_t cutoffs[SUMMARY_CUTOFFS] = {
    10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
    800000, 900000, 950000, 990000, 999000, 999900, 999990, LARGEST_CUTOFF,
};

DEFINE_MAP(frequency_map, uint64_t, uint64_t)

struct summing_counts {
    struct summary *summary;
    struct frequency_map frequencies; // How often each count occurs.
};

static bool tally_count(struct summing_counts *tally, uint64_t count)
{
    tally->summary->counts++;
    if (!count)
        return true;
    struct frequency_map_entry *entry = frequency_map_put(&tally->frequencies, count);
    if (entry)
        entry->value++;
    return entry;
}

static void tally_function(struct summing_counts *tally, uint64_t head)
{
    tally->summary->functions++;
    tally->summary->max_head = MAX(tally->summary->max_head, head);
}

static struct error *tally_contexts(struct summing_counts *tally, const struct profile *profile)
{
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        if (profile->flat_contexts || walk.depth == 0) {
            if (context->has_samples)
                tally_function(tally, context->head);
        } else if (context->attributes & CONTEXT_ALSO_IN_BASE) {
            walk_skip_children(&walk);
            continue;
        }
        for (size_t i = 0; i < context->body.count; i++)
            walk.failed |= !tally_count(tally, context->body.items[i].count);
    }
    return walk_finish(&walk);
}

bool leaf_sums_init(struct leaf_sums *sums, const struct names *names)
{
    return (sums->by_id = zeroed_table(names->by_id.count, sizeof *sums->by_id));
}

bool leaf_sums_add(struct leaf_sums *sums, const struct context *context)
{
    if (!context->has_samples)
        return true;
    struct profile *profile = &sums->profile;
    struct context **sum = &sums->by_id[context->function->id];
    if (!*sum &&
        !(*sum = profile_child(profile, &profile->root, (struct location){0}, context->function)))
        return false;
    (*sum)->has_samples = true;
    profile_add(profile, &(*sum)->head, context->head);
    return add_body(&(struct addition){.profile = profile, .weight = 1}, *sum, context);
}

void leaf_sums_deinit(struct leaf_sums *sums)
{
    arena_deinit(&sums->profile.arena);
    VEC_FREE(&sums->profile.late);
    free(sums->by_id);
}

static struct error *tally_functions(struct summing_counts *tally, const struct profile *profile)
{
    struct leaf_sums sums = {0};
    struct walk walk = {.failed = !leaf_sums_init(&sums, &profile->names)};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);)
        walk.failed = !leaf_sums_add(&sums, walk.context);
    walk.failed |= !profile_settle(&sums.profile);
    struct error *error = walk_finish(&walk);
    if (!error)
        error = tally_contexts(tally, &sums.profile);
    leaf_sums_deinit(&sums);
    return error;
}

static int compare_descending(const void *left, const void *right)
{
    const struct frequency_map_entry *a = left, *b = right;
    return COMPARE(b->key, a->key);
}

DEFINE_SORT(sort_descending, struct frequency_map_entry, compare_descending)

// The sums have 128 bits, so the entries are right even when the sum that is reported saturates.
static void fill_entries(struct summary *summary, struct frequency_map *frequencies)
{
    sort_descending(frequencies->items, frequencies->count);
    __uint128_t sum = 0, taken = 0;
    for (size_t i = 0; i < frequencies->count; i++)
        sum += (__uint128_t)frequencies->items[i].key * frequencies->items[i].value;
    summary->saturated = sum > UINT64_MAX;
    summary->sum = summary->saturated ? UINT64_MAX : (uint64_t)sum;
    summary->max_count = frequencies->count ? frequencies->items[0].key : 0;

    struct summary_entry entry = {0};
    for (size_t i = 0, next = 0; i < SUMMARY_CUTOFFS; i++) {
        entry.cutoff = cutoffs[i];
        for (; next < frequencies->count && taken < sum * entry.cutoff / CUTOFF_SCALE; next++) {
            entry.min_count = frequencies->items[next].key;
            entry.counts += frequencies->items[next].value;
            taken += (__uint128_t)entry.min_count * frequencies->items[next].value;
        }
        summary->entries[i] = entry;
    }
}

struct error *profile_summarize(const struct profile *profile, bool by_function,
                                struct summary *summary)
{
    *summary = (struct summary){0};
    struct summing_counts tally = {.summary = summary};
    struct error *error = profile->flat_contexts && by_function ? tally_functions(&tally, profile)
                                                                : tally_contexts(&tally, profile);
    if (!error)
        fill_entries(summary, &tally.frequencies);
    frequency_map_deinit(&tally.frequencies);
    return error;
}

uint64_t summary_count_at(const struct summary *summary, uint32_t cutoff)
{
    if (!cutoff)
        return UINT64_MAX;
    size_t i = 0;
    while (i + 1 < SUMMARY_CUTOFFS && summary->entries[i].cutoff < cutoff)
        i++;
    return summary->entries[i].min_count;
}

struct error *summary_thresholds(const struct summary *summary,
                                 const struct threshold_options *options,
                                 struct thresholds *thresholds)
{
    if (MAX(options->hot_cutoff, options->cold_cutoff) > LARGEST_CUTOFF)
        return error_new(ERROR_USAGE,
                         "--profile-summary-cutoff-hot and --profile-summary-cutoff-cold are in "
                         "millionths; give at most %d",
                         LARGEST_CUTOFF);
    *thresholds = (struct thresholds){
        .hot = options->has_hot_count ? options->hot_count
                                      : summary_count_at(summary, options->hot_cutoff),
        .cold = options->has_cold_count ? options->cold_count
                                        : summary_count_at(summary, options->cold_cutoff),
        .top = summary_count_at(summary, TOP_CUTOFF),
    };
    return NULL;
}

struct error *profile_thresholds(const struct profile *profile, bool by_function,
                                 const struct threshold_options *options,
                                 struct thresholds *thresholds)
{
    struct summary summary;
    TRY(profile_summarize(profile, by_function, &summary));
    return summary_thresholds(&summary, options, thresholds);
}
