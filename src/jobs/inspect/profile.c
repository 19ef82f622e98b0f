#include "binary/binary.h"
#include "format/format.h"
#include "jobs/inspect/kinds.h"
#include "profile/walk.h"

// The shares in which a function has been counted.
enum { SEEN_IN_ALL = 1, SEEN_STALE = 2, SEEN_MISSING = 4 };

static void add_to_share(struct profile_share *share, uint8_t *seen, uint8_t bit, uint64_t samples)
{
    share->functions += !(*seen & bit);
    *seen |= bit;
    share->samples = saturating_add(share->samples, samples);
}

// `binary` may be NULL.
static void add_context(const struct context *context, const struct binary *binary, uint8_t *seen,
                        struct profile_facts *facts)
{
    uint64_t samples = 0, checksum;
    if (!(context->attributes & CONTEXT_ALSO_IN_BASE))
        for (uint32_t i = 0; i < context->body.count; i++)
            samples = saturating_add(samples, context->body.items[i].count);
    add_to_share(&facts->all, seen, SEEN_IN_ALL, samples);
    if (!binary)
        return;
    if (!binary_probe_checksum(binary, name_guid(context->function), &checksum))
        add_to_share(&facts->missing, seen, SEEN_MISSING, samples);
    else if (context->checksum && context->checksum != checksum)
        add_to_share(&facts->stale, seen, SEEN_STALE, samples);
}

static struct error *count_shares(const struct profile *profile, const struct binary *binary,
                                  struct inspection *out)
{
    uint8_t *seen = ARENA_ARRAY(&out->arena, uint8_t, profile->names.by_id.count);
    TRY_ALLOC(seen);
    struct walk walk = {.order = WALK_ANY_ORDER};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);)
        if (walk.context->has_samples)
            add_context(walk.context, binary, &seen[walk.context->function->id], &out->profile);
    return walk_finish(&walk);
}

static struct error *judge(const struct binary *binary, struct inspection *out)
{
    const struct profile_facts *facts = &out->profile;
    if (!facts->all.samples)
        return inspection_refuse(out, "it has no samples; generate it from a longer recording");
    if (binary && facts->probe_based && !facts->compared)
        return inspection_refuse(out, "it goes by pseudo probes and the binary has none, so Clang "
                                      "would ignore it; build with -fpseudo-probe-for-profiling");
    if (binary && !facts->compared)
        return inspection_advise(out, "it goes by source lines, which have no checksums to tell "
                                      "whether it is stale; build with "
                                      "-fpseudo-probe-for-profiling to have them");
    uint64_t unmatched = saturating_add(facts->stale.samples, facts->missing.samples);
    if (unmatched > facts->all.samples / 2)
        return inspection_refuse(out, "most of its samples are of functions that have changed or "
                                      "gone; record this build");
    if (unmatched)
        return inspection_advise(out, "some of its functions have changed or gone; record this "
                                      "build to cover them");
    return NULL;
}

static struct error *examine(const struct profile *profile, const struct binary *binary,
                             struct inspection *out)
{
    out->profile = (struct profile_facts){
        .probe_based = profile->probe_based,
        .has_contexts = profile->flat_contexts || profile->preinlined,
        .preinlined = profile->preinlined,
        .flow_sensitive = profile->flow_sensitive,
        .hashed_names = profile->hashed_names,
        .compared = binary && profile->probe_based && binary_info(binary)->has_probes,
    };
    TRY(count_shares(profile, out->profile.compared ? binary : NULL, out));
    return judge(binary, out);
}

struct error *inspect_profile(const char *path, const struct inspect_options *options,
                              struct inspection *out)
{
    struct profile *profile;
    TRY(profile_read(path, NULL, &profile));
    struct binary *binary = NULL;
    struct binary_options opening = {.threads = options->threads, .warnings = options->warnings};
    struct error *error = options->binary ? binary_open(options->binary, &opening, &binary) : NULL;
    if (!error)
        error = examine(profile, binary, out);
    if (binary)
        binary_close(binary);
    profile_destroy(profile);
    return error;
}
