// Names that the binary lacks, and functions that the profile lacks, are put in groups of those
// that could be the same. A name gets a function if the two are alone in their group, if its
// callers call just that one of the group, or if other names show what its file's hash has become.
// Each match may lead to more, so this goes in rounds. Evidence that disagrees leaves a name as it
// is.
#include "fit/match.h"

#include "fit/stems.h"
#include "profile/walk.h"

enum { MAX_ROUNDS = 100 };

// What the members of a group have in common.
enum likeness { SAME_STEM_AND_CHECKSUM, SAME_STEM, SAME_CHECKSUM, SAME_C_NAME };

struct peers {
    uint32_t names, functions;
    struct outlined *function; // One of them.
};

struct sought_name {
    uint64_t checksum;
    uint64_t group; // 0 if it is in none.
    struct outlined *proposal;
    bool is_used, is_disputed;
};

struct spare_function {
    uint64_t group;
    uint32_t proposals;
    bool is_taken;
};

struct profiled_call {
    const struct name *caller, *callee;
    uint64_t offset;
};

DEFINE_MAP(peer_map, uint64_t, struct peers)
DEFINE_MAP(profiled_calls, struct profiled_call, bool)
DEFINE_MAP(suffix_map, uint64_t, const char *) // To "" if it has become several.

struct matcher {
    struct outline *outline;
    const struct profile *profile;
    struct match *matches;
    VEC(struct sought_name) names;
    VEC(struct spare_function) functions;
    struct profiled_calls calls; // Of names that the binary lacks.
    struct peer_map groups;
    struct suffix_map suffixes;
    struct buffer text;
};

static const struct name *name_at(const struct matcher *m, size_t id)
{
    return m->profile->names.by_id.items[id];
}

static struct outlined *function_at(const struct matcher *m, size_t id)
{
    return m->outline->functions.items[id].value;
}

static bool is_sought(const struct matcher *m, size_t id)
{
    return m->names.items[id].is_used && !m->matches[id].function;
}

static bool note_call(struct matcher *m, const struct name *caller, struct location at,
                      const struct name *callee)
{
    m->names.items[callee->id].is_used = true;
    uint32_t offset = m->profile->probe_based ? 0 : at.offset;
    return !caller || m->matches[callee->id].function ||
           profiled_calls_put(&m->calls, (struct profiled_call){caller, callee, offset});
}

static struct error *read_profile(struct matcher *m)
{
    struct walk walk = {.order = WALK_BY_NAME};
    for (walk_start_below(&walk, &m->profile->root); walk_next_entering(&walk);) {
        const struct context *context = walk.context;
        if (context->checksum)
            m->names.items[context->function->id].checksum = context->checksum;
        walk.failed |=
            !note_call(m, context->parent->function, context->call_site, context->function);
        for (uint32_t i = 0; i < context->targets.count; i++)
            walk.failed |= !note_call(m, context->function, context->targets.items[i].at,
                                      context->targets.items[i].callee);
    }
    return walk_finish(&walk);
}

static void settle(struct matcher *m, size_t id, enum match_kind kind, struct outlined *function)
{
    m->matches[id] = (struct match){kind, function};
    m->functions.items[function->id].is_taken = true;
}

// Groups

static uint64_t hash_of_text(struct matcher *m)
{
    return guid_of(buffer_string(&m->text), m->text.count);
}

static bool is_mangled(const struct name *name)
{
    return !strncmp(name->text, "_Z", 2);
}

// To make a static function's name unique, Clang mangles it even in C. A group has names of one
// sort and functions of the other.
static uint64_t group_by_c_name(struct matcher *m, const struct name *name, bool of_profile)
{
    if (is_mangled(name) && (strncmp(name->text, "_ZL", 3) != 0 || !unique_suffix(name->text)))
        return 0;
    identifier_of(name->text, &m->text);
    return hash_of_text(m) + (is_mangled(name) == of_profile);
}

static uint64_t group_of(struct matcher *m, enum likeness likeness, const struct name *name,
                         uint64_t checksum, bool of_profile)
{
    if (likeness == SAME_C_NAME)
        return group_by_c_name(m, name, of_profile);
    // The function's size is in bits 32 to 47. All those of one block have much the same checksum.
    if (likeness == SAME_CHECKSUM)
        return (uint16_t)(checksum >> 32) && (name->guid_only || stem_of(name->text, &m->text))
                   ? checksum
                   : 0;
    struct buffer key = {0};
    buffer_append(&key, name->text, key_length(name->text));
    stem_of(buffer_string(&key), &m->text);
    m->text.failed |= key.failed;
    buffer_deinit(&key);
    if (likeness == SAME_STEM)
        return hash_of_text(m);
    return checksum ? hash_mix(hash_of_text(m), checksum) : 0;
}

static struct error *assign_groups(struct matcher *m, enum likeness likeness)
{
    for (size_t id = 0; id < m->names.count; id++) {
        struct sought_name *name = &m->names.items[id];
        name->group =
            is_sought(m, id) ? group_of(m, likeness, name_at(m, id), name->checksum, true) : 0;
    }
    for (size_t id = 0; id < m->functions.count; id++) {
        const struct outlined *function = function_at(m, id);
        uint64_t checksum = function->checksums.count ? function->checksums.items[0] : 0;
        m->functions.items[id].group = group_of(m, likeness, function->name, checksum, false);
    }
    return m->text.failed ? error_no_memory() : NULL;
}

static struct error *count_peers(struct matcher *m)
{
    peer_map_clear(&m->groups);
    for (size_t id = 0; id < m->names.count; id++) {
        if (!is_sought(m, id) || !m->names.items[id].group)
            continue;
        struct peer_map_entry *group = peer_map_put(&m->groups, m->names.items[id].group);
        TRY_ALLOC(group);
        group->value.names++;
    }
    for (size_t id = 0; id < m->functions.count; id++) {
        struct peer_map_entry *group = peer_map_find(&m->groups, m->functions.items[id].group);
        if (group && !m->functions.items[id].is_taken) {
            group->value.functions++;
            group->value.function = function_at(m, id);
        }
    }
    return NULL;
}

// Evidence

static bool could_be(const struct matcher *m, size_t id, size_t function_id)
{
    const struct spare_function *function = &m->functions.items[function_id];
    return !function->is_taken && function->group && function->group == m->names.items[id].group;
}

static void propose(struct matcher *m, size_t id, struct outlined *function)
{
    struct sought_name *name = &m->names.items[id];
    if (name->proposal == function)
        return;
    name->is_disputed |= name->proposal != NULL;
    name->proposal = function;
    m->functions.items[function->id].proposals++;
}

static void propose_if_alone(struct matcher *m, size_t id)
{
    const struct peer_map_entry *group = peer_map_find(&m->groups, m->names.items[id].group);
    if (!group || !group->value.functions)
        return;
    m->matches[id].kind = MATCH_AMBIGUOUS;
    if (group->value.names == 1 && group->value.functions == 1)
        propose(m, id, group->value.function);
}

static struct error *propose_by_caller(struct matcher *m, struct profiled_call call)
{
    struct outlined *caller = m->matches[call.caller->id].function;
    if (!caller || !is_sought(m, call.callee->id))
        return NULL;
    TRY(outline_shape(m->outline, caller));
    struct shape marks =
        m->profile->probe_based ? caller->shape : shape_line(&caller->shape, (uint32_t)call.offset);
    struct outlined *only = NULL;
    for (size_t i = 0; i < marks.count; i++) {
        struct line_mark mark = marks.items[i];
        if (mark.kind != MARK_CALL || !could_be(m, call.callee->id, mark.value))
            continue;
        if (only && only->id != mark.value)
            return NULL;
        only = function_at(m, mark.value);
    }
    if (only)
        propose(m, call.callee->id, only);
    return NULL;
}

static uint64_t suffix_key(const char *suffix)
{
    return guid_of(suffix, key_length(suffix - 1) - 1);
}

static void propose_by_file(struct matcher *m, size_t id)
{
    const char *name = name_at(m, id)->text;
    const char *suffix = unique_suffix(name);
    const struct suffix_map_entry *known =
        suffix && suffix > name ? suffix_map_find(&m->suffixes, suffix_key(suffix)) : NULL;
    if (!known || !*known->value)
        return;
    m->text.count = 0;
    buffer_append(&m->text, name, (size_t)(suffix - name));
    buffer_text(&m->text, known->value);
    const struct outlined_map_entry *entry =
        outlined_map_find(&m->outline->functions, hash_of_text(m));
    if (entry && could_be(m, id, entry->value->id))
        propose(m, id, entry->value);
}

static struct error *note_suffix(struct matcher *m, const char *old_name, const char *new_name)
{
    const char *old_suffix = unique_suffix(old_name);
    const char *new_suffix = unique_suffix(new_name);
    if (!old_suffix || old_suffix == old_name || !new_suffix)
        return NULL;
    struct suffix_map_entry *known = suffix_map_put(&m->suffixes, suffix_key(old_suffix));
    TRY_ALLOC(known);
    known->value = !known->value || !strcmp(known->value, new_suffix) ? new_suffix : "";
    return NULL;
}

// Rounds

static struct error *accept_proposals(struct matcher *m, bool *any)
{
    for (size_t id = 0; id < m->names.count; id++) {
        struct sought_name *name = &m->names.items[id];
        struct outlined *function = name->proposal;
        if (function && !name->is_disputed && m->functions.items[function->id].proposals == 1) {
            settle(m, id, MATCH_RENAMED, function);
            TRY(note_suffix(m, name_at(m, id)->text, function->name->text));
            *any = true;
        }
        name->proposal = NULL;
    }
    for (size_t id = 0; id < m->functions.count; id++)
        m->functions.items[id].proposals = 0;
    return NULL;
}

static struct error *run_round(struct matcher *m, bool *any)
{
    TRY(count_peers(m));
    for (size_t id = 0; id < m->names.count; id++) {
        if (is_sought(m, id)) {
            propose_if_alone(m, id);
            propose_by_file(m, id);
        }
    }
    for (size_t i = 0; i < m->calls.count; i++)
        TRY(propose_by_caller(m, m->calls.items[i].key));
    TRY_ALLOC(!m->text.failed);
    return accept_proposals(m, any);
}

static struct error *match_alike(struct matcher *m, enum likeness likeness)
{
    TRY(assign_groups(m, likeness));
    bool any = true;
    for (int round = 0; any && round < MAX_ROUNDS; round++) {
        any = false;
        TRY(run_round(m, &any));
    }
    return NULL;
}

// One build may know a function by its symbol, and the other only by its name in the source.
static struct error *match_identifiers(struct matcher *m)
{
    peer_map_clear(&m->groups);
    for (size_t id = 0; id < m->functions.count; id++) {
        const struct outlined *function = function_at(m, id);
        identifier_of(function->name->text, &m->text);
        TRY_ALLOC(peer_map_put(&m->groups, hash_of_text(m) + is_mangled(function->name)));
    }
    for (size_t id = 0; id < m->names.count; id++) {
        if (!is_sought(m, id))
            continue;
        identifier_of(name_at(m, id)->text, &m->text);
        if (peer_map_find(&m->groups, hash_of_text(m) + !is_mangled(name_at(m, id))))
            m->matches[id].kind = MATCH_UNNAMED;
    }
    return m->text.failed ? error_no_memory() : NULL;
}

static struct error *match_all(struct matcher *m)
{
    const struct profile *profile = m->profile;
    TRY_ALLOC(VEC_RESIZE(&m->names, profile->names.by_id.count) &&
              VEC_RESIZE(&m->functions, m->outline->functions.count));
    for (size_t id = 0; id < m->names.count; id++) {
        struct outlined *function = outline_find(m->outline, name_at(m, id));
        if (function)
            m->matches[id] = (struct match){MATCH_SAME, function};
    }
    TRY(read_profile(m));
    bool any_sought = false;
    for (size_t id = 0; id < m->names.count; id++) {
        any_sought |= is_sought(m, id);
        if (m->names.items[id].is_used && m->matches[id].function)
            settle(m, id, MATCH_SAME, m->matches[id].function);
    }
    if (!any_sought)
        return NULL;
    if (profile->hashed_names)
        return profile->probe_based ? match_alike(m, SAME_CHECKSUM) : NULL;
    if (m->outline->compiler.family == COMPILER_GCC)
        return match_identifiers(m);
    if (profile->probe_based)
        TRY(match_alike(m, SAME_STEM_AND_CHECKSUM));
    TRY(match_alike(m, SAME_STEM));
    return match_alike(m, SAME_C_NAME);
}

struct error *match_names(struct outline *outline, const struct profile *profile,
                          struct match **matches)
{
    TRY_ALLOC(*matches = calloc(profile->names.by_id.count + 1, sizeof **matches));
    struct matcher m = {.outline = outline, .profile = profile, .matches = *matches};
    struct error *error = match_all(&m);
    VEC_FREE(&m.names);
    VEC_FREE(&m.functions);
    profiled_calls_deinit(&m.calls);
    peer_map_deinit(&m.groups);
    suffix_map_deinit(&m.suffixes);
    buffer_deinit(&m.text);
    return error;
}
