#include "profile/refine.h"

#include "profile/layout.h"
#include "profile/lookup_names.h"
#include "profile/preinline.h"
#include "profile/trim.h"
#include "profile/walk.h"

static struct error *refine_contexts(struct profile *profile, const struct refine_options *options,
                                     const struct thresholds *thresholds)
{
    struct trim_options trim = {
        .threshold = thresholds->hot,
        .merge = options->has_merge_cold ? options->merge_cold : !options->preinline,
        .depth = options->cold_depth,
        .trim = options->trim_cold,
        .top_level_only = options->preinline,
    };
    TRY(profile_trim_cold(profile, &trim));
    struct nest_options nest = {.merged_bases = options->merged_bases, .precise = options->precise};
    return options->nest ? profile_nest(profile, &nest) : NULL;
}

static struct error *filter_and_mark(struct profile *profile, bool mark_all)
{
    profile->preinlined |= mark_all;
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_leaving(&walk);) {
        struct context *context = walk.context;
        if (mark_all && context->has_samples)
            context->attributes |= CONTEXT_SHOULD_INLINE;
        if (is_ambiguous_name(context->function->text))
            profile_remove_record(profile, context);
    }
    return walk_finish(&walk);
}

// A top-level profile with its inlinees, or a flat context.
struct function_density {
    uint64_t samples, entries;
};

struct densities {
    struct function_density *items;
    size_t count, capacity;
    uint64_t samples;
};

static double density_of(const struct function_density *function)
{
    return (double)function->samples / (double)function->entries;
}

static int compare_densities(const void *left, const void *right)
{
    return COMPARE(density_of(right), density_of(left));
}

static struct error *list_densities(const struct profile *profile, struct densities *densities)
{
    struct function_density function = {0};
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_leaving(&walk);) {
        function.entries += walk.context->body.count;
        for (size_t i = 0; i < walk.context->body.count; i++)
            accumulate(&function.samples, walk.context->body.items[i].count);
        if (function.entries && (profile->flat_contexts || !walk.depth)) {
            walk.failed = !VEC_PUSH(densities, function);
            accumulate(&densities->samples, function.samples);
            function = (struct function_density){0};
        }
    }
    return walk_finish(&walk);
}

struct error *profile_density(const struct profile *profile, uint32_t cutoff, double *density)
{
    struct densities densities = {0};
    struct error *error = list_densities(profile, &densities);
    VEC_SORT(&densities, compare_densities);
    // In single precision, so that the same function is the last as in llvm-profgen.
    float goal = (float)densities.samples * (float)cutoff / (float)CUTOFF_SCALE;
    uint64_t taken = 0;
    *density = 0;
    for (size_t i = 0; i < densities.count && (float)taken < goal; i++) {
        accumulate(&taken, densities.items[i].samples);
        *density = density_of(&densities.items[i]);
    }
    VEC_FREE(&densities);
    return error;
}

struct error *profile_density_without_copies(struct profile *profile, double *density)
{
    static const struct refine_options defaults = REFINE_DEFAULTS;
    if (!profile->flat_contexts)
        TRY(profile_remove_base_copies(profile));
    return profile_density(profile, defaults.density_cutoff, density);
}

struct error *profile_refine(struct profile *profile, const struct refine_options *options,
                             const struct code_facts *code, struct refinement *out)
{
    struct thresholds thresholds;
    if (profile->flat_contexts && options->preinline) {
        TRY(profile_preinline(profile, options, &thresholds, code, &out->dropped_samples));
        TRY(profile_pay_zeros(profile, &code->zeros, options->threads));
    } else if (profile->flat_contexts || options->trim_cold) {
        TRY(profile_thresholds(profile, true, &options->thresholds, &thresholds));
    } else { // Nothing uses them, but the options are still checked.
        TRY(summary_thresholds(&(struct summary){0}, &options->thresholds, &thresholds));
    }
    if (profile->flat_contexts) {
        TRY(refine_contexts(profile, options, &thresholds));
    } else {
        struct trim_options trim = {.threshold = thresholds.cold, .trim = options->trim_cold};
        TRY(profile_trim_cold(profile, &trim));
    }
    TRY(filter_and_mark(profile, options->mark_all_preinlined));
    return profile_density(profile, options->density_cutoff, &out->density);
}
