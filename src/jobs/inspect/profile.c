#include "format/format.h"
#include "jobs/check.h"
#include "jobs/inspect/kinds.h"
#include "profile/walk.h"

static struct error *count_all(const struct profile *profile, struct inspection *out)
{
    struct profile_share *all = &out->profile.all;
    bool *seen = ARENA_ARRAY(&out->arena, bool, profile->names.by_id.count);
    TRY_ALLOC(seen);
    struct walk walk = {.order = WALK_ANY_ORDER};
    for (walk_start_below(&walk, &profile->root); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        if (!context->has_samples)
            continue;
        all->functions += !seen[context->function->id];
        seen[context->function->id] = true;
        if (!(context->attributes & CONTEXT_ALSO_IN_BASE))
            for (uint32_t i = 0; i < context->body.count; i++)
                accumulate(&all->samples, context->body.items[i].count);
    }
    return walk_finish(&walk);
}

static struct error *take_verdict(const struct check_verdict *verdict, struct inspection *out)
{
    if (verdict->obstacle)
        return inspection_refuse(out, verdict->obstacle);
    struct profile_facts *facts = &out->profile;
    facts->compared = true;
    for (size_t i = 0; i < verdict->misfits.count; i++) {
        const struct checked_function *misfit = &verdict->misfits.items[i];
        struct profile_share *share =
            misfit->cause == MISFIT_CHANGED ? &facts->stale : &facts->missing;
        share->functions++;
        accumulate(&share->samples, misfit->samples);
    }
    if (!verdict->passed)
        return inspection_refuse(out,
                                 "too many of its counts do not fit the binary; `csprof check` "
                                 "names the functions and the remedies");
    if (verdict->misfits.count)
        return inspection_advise(out, "some of its counts do not fit the binary; `csprof check` "
                                      "names the functions and the remedies");
    return NULL;
}

static struct error *examine(const struct profile *profile, const char *path, struct binary *binary,
                             const struct inspect_options *options, struct inspection *out)
{
    out->profile = (struct profile_facts){
        .probe_based = profile->probe_based,
        .has_contexts = profile->flat_contexts || profile->preinlined,
        .preinlined = profile->preinlined,
        .flow_sensitive = profile->flow_sensitive,
        .hashed_names = profile->hashed_names,
    };
    TRY(count_all(profile, out));
    if (!out->profile.all.samples)
        return inspection_refuse(out, "it has no counts; generate it from a longer recording");
    if (!binary)
        return NULL;
    struct check_options checking = {.profile = path,
                                     .binary = options->binary,
                                     .min_fit = DEFAULT_MIN_FIT,
                                     .threads = options->threads,
                                     .warnings = options->warnings};
    struct check_verdict verdict;
    struct error *error = check_profile(profile, binary, &checking, &verdict);
    error = error ? inspection_refuse_for(out, error) : take_verdict(&verdict, out);
    verdict_deinit(&verdict);
    return error;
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
        error = examine(profile, path, binary, options, out);
    if (binary)
        binary_close(binary);
    profile_destroy(profile);
    return error;
}
