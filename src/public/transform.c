// The public functions that make a profile from others, which they leave as they are.
#include "jobs/merge/sum.h"
#include "profile/layout.h"
#include "public/call.h"

#include <stdio.h>

enum { LABEL_SIZE = 32 };

// Messages have no path to name an input by.
static const char *label(char text[LABEL_SIZE], size_t index)
{
    snprintf(text, LABEL_SIZE, "profiles[%zu]", index);
    return text;
}

static struct error *add(struct call *call, const struct profile *part, uint64_t weight,
                         const char *name)
{
    if (!weight)
        return error_new(ERROR_USAGE, "%s: its weight is 0; leave it out instead", name);
    if (part->hashed_names)
        TRY(profile_hash_names(&call->result));
    struct combination how = {.weight = weight};
    TRY(profile_combine(call->result, part, &how));
    if (how.conflicts)
        warnings_add(&call->warnings,
                     "%s: left out the samples of %s and any other function whose checksum differs "
                     "from an earlier one's; merge only profiles of the same source code",
                     name, how.first_conflict->text);
    return NULL;
}

static struct error *merge(struct call *call, const struct csprof_profile *const *profiles,
                           const uint64_t *weights, size_t count)
{
    if (!count)
        return error_new(ERROR_USAGE, "there is no profile to merge; give at least one");
    TRY_ALLOC(call->result = profile_create());
    char name[LABEL_SIZE], first[LABEL_SIZE] = "";
    for (size_t i = 0; i < count; i++) {
        const struct profile *part = inner_profile(profiles[i]);
        label(name, i);
        if (*first && part->root.children.count)
            TRY(check_same_kind(call->result, first, part, name, "merge"));
        bool flat_contexts = call->result->flat_contexts, probe_based = call->result->probe_based;
        TRY(add(call, part, weights ? weights[i] : 1, name));
        if (!part->root.children.count) { // It goes with either kind.
            call->result->flat_contexts = flat_contexts;
            call->result->probe_based = probe_based;
        } else if (!*first) {
            label(first, i);
        }
    }
    if (call->result->saturated)
        warnings_add(&call->warnings, "some sums passed 2^64 and were cut; use smaller weights");
    return NULL;
}

struct csprof_error *csprof_merge(const struct csprof_profile *const *profiles,
                                  const uint64_t *weights, size_t count,
                                  const struct csprof_options *options, struct csprof_profile **out)
{
    struct call call;
    struct error *error = call_start(&call, options);
    return call_finish(&call, error ? error : merge(&call, profiles, weights, count), out);
}

static struct error *convert(struct call *call, const struct profile *profile,
                             enum csprof_layout layout)
{
    TRY_ALLOC(call->result = profile_create());
    TRY(add(call, profile, 1, "the profile"));
    call->result->partial = profile->partial;
    switch (layout) {
    case CSPROF_LAYOUT_NESTED:
        return profile_nest(call->result, &(struct nest_options){0});
    case CSPROF_LAYOUT_CONTEXTS:
        return profile_unnest(call->result);
    case CSPROF_LAYOUT_FUNCTIONS:
        return profile_flatten(call->result);
    }
    return error_new(ERROR_USAGE, "there is no layout %d; give an enum csprof_layout", (int)layout);
}

struct csprof_error *csprof_convert(const struct csprof_profile *profile, enum csprof_layout layout,
                                    const struct csprof_options *options,
                                    struct csprof_profile **out)
{
    struct call call;
    struct error *error = call_start(&call, options);
    return call_finish(&call, error ? error : convert(&call, inner_profile(profile), layout), out);
}
