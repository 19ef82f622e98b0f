#include "profile/combine.h"

#include "profile/merge.h"

static const struct name *name_in_sum(struct profile *sum, const struct name *name,
                                      const struct renaming *renaming)
{
    const struct renaming_entry *renamed =
        renaming ? renaming_find(renaming, name_guid(name)) : NULL;
    if (renamed)
        name = renamed->value;
    return sum->hashed_names && !name->guid_only ? names_intern_guid(&sum->names, name_guid(name))
                                                 : names_import(&sum->names, name);
}

// The lists of a fleet's profiles are much the same, so repeats are not kept.
static struct error *add_symbols(struct profile *sum, const struct profile *part)
{
    if (!part->symbols.count)
        return NULL;
    bool *listed = calloc(sum->names.by_id.count + part->symbols.count, sizeof *listed);
    TRY_ALLOC(listed);
    for (size_t i = 0; i < sum->symbols.count; i++)
        listed[sum->symbols.items[i]->id] = true;
    bool ok = true;
    for (size_t i = 0; ok && i < part->symbols.count; i++) {
        const struct name *name = names_import(&sum->names, part->symbols.items[i]);
        ok = name && (listed[name->id] || VEC_PUSH(&sum->symbols, name));
        if (ok)
            listed[name->id] = true;
    }
    free(listed);
    return ok ? NULL : error_no_memory();
}

static struct error *add_renamed(struct profile *sum, const struct profile *part,
                                 struct combination *how, const struct name **names)
{
    for (size_t i = 0; i < part->names.by_id.count; i++)
        TRY_ALLOC(names[i] = name_in_sum(sum, part->names.by_id.items[i], how->renaming));
    struct addition addition = {
        .profile = sum,
        .weight = how->weight,
        .names = names,
        .nested = !part->flat_contexts,
        .order = how->renaming ? WALK_BY_NAME : WALK_ANY_ORDER,
    };
    TRY(add_tree(&addition, &sum->root, &part->root));
    TRY_ALLOC(profile_settle(sum));
    how->conflicts = addition.conflicts;
    how->first_conflict = addition.first_conflict;
    return NULL;
}

struct error *profile_combine(struct profile *sum, const struct profile *part,
                              struct combination *how)
{
    sum->flat_contexts |= part->flat_contexts;
    sum->probe_based |= part->probe_based;
    sum->flow_sensitive |= part->flow_sensitive;
    sum->preinlined |= part->preinlined;
    sum->has_base_copies |= part->has_base_copies;
    sum->gcov_version = sum->gcov_version ? sum->gcov_version : part->gcov_version;
    sum->hashes_unique_names |= part->hashes_unique_names;
    sum->saturated |= part->saturated;
    const struct name **names = calloc(part->names.by_id.count + 1, sizeof *names);
    TRY_ALLOC(names);
    struct error *error = add_renamed(sum, part, how, names);
    free(names);
    return error ? error : add_symbols(sum, part);
}

struct error *profile_hash_names(struct profile **profile)
{
    if ((*profile)->hashed_names)
        return NULL;
    struct profile *hashed = profile_create();
    TRY_ALLOC(hashed);
    hashed->hashed_names = true;
    struct error *error = profile_combine(hashed, *profile, &(struct combination){.weight = 1});
    profile_destroy(error ? hashed : *profile);
    if (!error)
        *profile = hashed;
    return error;
}
