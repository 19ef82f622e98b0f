#include "jobs/overlap.h"

#include "jobs/merge/sum.h"

static struct error *load(const struct overlap_options *options, enum side side,
                          struct profile **profile, uint64_t *hot)
{
    struct file_facts facts;
    struct read_options read = options->read;
    read.facts = &facts;
    TRY(profile_read(options->paths[side], &read, profile));
    if (!facts.has_summary)
        TRY(profile_summarize(*profile, !options->summary_by_context, &facts.summary));
    struct thresholds thresholds;
    TRY(summary_thresholds(&facts.summary, &options->thresholds, &thresholds));
    *hot = thresholds.hot;
    return NULL;
}

struct error *compare_profiles(const struct overlap_options *options, struct warnings *warnings,
                               struct compared_profiles *out)
{
    *out = (struct compared_profiles){.paths = {options->paths[BASE], options->paths[TEST]}};
    struct profile **profiles = out->profiles;
    uint64_t hot[SIDES];
    for (enum side side = BASE; side < SIDES; side++)
        TRY(load(options, side, &profiles[side], &hot[side]));
    if (profiles[BASE]->root.children.count && profiles[TEST]->root.children.count)
        TRY(check_same_kind(profiles[BASE], out->paths[BASE], profiles[TEST], out->paths[TEST],
                            "compare"));
    if (profiles[BASE]->hashed_names || profiles[TEST]->hashed_names) {
        TRY(profile_hash_names(&profiles[BASE]));
        TRY(profile_hash_names(&profiles[TEST]));
    }
    TRY(profile_overlap(profiles, hot, &out->overlap));
    if (out->overlap.saturated || profiles[BASE]->saturated || profiles[TEST]->saturated)
        warnings_add(warnings,
                     "%s, %s: counts overflowed and were cut to the largest that fits in 64 "
                     "bits, so the figures are not exact",
                     out->paths[BASE], out->paths[TEST]);
    return NULL;
}

void compared_profiles_deinit(struct compared_profiles *compared)
{
    profile_destroy(compared->profiles[BASE]);
    profile_destroy(compared->profiles[TEST]);
    VEC_FREE(&compared->overlap.test_functions);
}
