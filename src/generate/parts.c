#include "generate/parts.h"

#include "binary/producer.h"
#include "generate/call_reach.h"
#include "profile/lookup_names.h"
#include "profile/merge.h"

enum { LAST_OFFSET = 0xffff };

struct joining {
    struct binary *binary;
    struct profile *profile;
    VEC(struct context *) parts;
    const struct function **functions;
};

// 0 if it is unknown.
static struct error *first_line(const struct joining *j, const struct name *name, uint32_t *line)
{
    *line = 0;
    const struct function *function = j->functions[name->id];
    const struct source_span *span = NULL;
    if (function)
        TRY(binary_source_at(j->binary, function->ranges[0]->start, &span));
    if (!span)
        return NULL;
    const struct scope *scope = span->scope;
    while (scope->caller)
        scope = scope->caller;
    struct buffer path = {0};
    struct error *error = binary_scope_declaration(scope, &path, line);
    buffer_deinit(&path);
    return error;
}

static struct location shifted(struct location at, uint32_t shift)
{
    return (struct location){(at.offset - shift) & LAST_OFFSET, at.discriminator};
}

// Adds `part` to `whole`, with `shift` taken off its own offsets, and whatever their checksums.
static struct error *add_shifted(struct profile *profile, struct context *whole,
                                 const struct context *part, uint32_t shift)
{
    whole->has_samples = true;
    profile_add(profile, &whole->total, part->total);
    for (uint32_t i = 0; i < part->body.count; i++) {
        struct body_entry entry = part->body.items[i];
        entry.at = shifted(entry.at, shift);
        TRY_ALLOC(profile_add_body(profile, whole, entry));
    }
    for (uint32_t i = 0; i < part->targets.count; i++) {
        struct call_target target = part->targets.items[i];
        target.at = shifted(target.at, shift);
        TRY_ALLOC(profile_add_listed(profile, &whole->targets, target));
    }
    struct addition addition = {.profile = profile, .weight = 1, .nested = !profile->flat_contexts};
    for (uint32_t i = 0; i < part->children.count; i++) {
        const struct context *callee = part->children.items[i];
        struct context *twin =
            profile_child(profile, whole, shifted(callee->call_site, shift), callee->function);
        TRY_ALLOC(twin);
        TRY(add_tree(&addition, twin, callee));
    }
    return NULL;
}

// Cold code that was outlined has no first line, so its offsets are whole line numbers; and a call
// of it is no call of its function.
static struct error *join_part(struct joining *j, struct context *whole, const struct context *part)
{
    uint32_t shift = 0;
    if (!strstr(part->function->text, ".cold."))
        profile_add(j->profile, &whole->head, part->head);
    else if (!j->profile->probe_based)
        TRY(first_line(j, whole->function, &shift));
    return add_shifted(j->profile, whole, part, shift);
}

// Clang passes over a function that shares its name with others, unless a call names it in full.
// This one is never made, and is where no code is.
static struct error *join_version(struct joining *j, struct context *whole,
                                  const struct context *version)
{
    struct call_target mention = {{LAST_OFFSET, 0}, version->function, 0};
    TRY_ALLOC(profile_add_body(j->profile, whole, (struct body_entry){mention.at, 0}) &&
              profile_add_listed(j->profile, &whole->targets, mention));
    profile_add(j->profile, &whole->head, version->head);
    return add_shifted(j->profile, whole, version, 0);
}

// A version or an OpenMP region may have other code than what already has the name. One profile
// must serve them all, so it is left out of that unless it is the hotter.
static bool is_outweighed(const struct context *version, const struct context *whole)
{
    return version->total < whole->total &&
           (!version->checksum || version->checksum != whole->checksum);
}

static struct error *join(struct joining *j, struct context *part, const struct name *name)
{
    struct profile *profile = j->profile;
    struct context *whole = profile_child(profile, &profile->root, (struct location){0}, name);
    TRY_ALLOC(whole);
    bool is_part = is_part_name(part->function->text);
    if (!is_part && is_outweighed(part, whole))
        return NULL;
    if (profile->probe_based && !whole->checksum &&
        !binary_probe_checksum(j->binary, name_guid(name), &whole->checksum))
        whole->checksum = part->checksum;
    context_detach(part);
    TRY(is_part ? join_part(j, whole, part) : join_version(j, whole, part));
    TRY_ALLOC(profile_settle(profile));
    return NULL;
}

static int compare_hottest_first(const void *left, const void *right)
{
    const struct context *a = *(struct context *const *)left, *b = *(struct context *const *)right;
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : name_compare(a->function, b->function);
}

static const struct name *lookup_name(struct profile *profile, const struct name *name)
{
    return names_intern(&profile->names, name->text, lookup_length(name->text));
}

static struct error *join_all(struct joining *j)
{
    struct profile *profile = j->profile;
    for (uint32_t i = 0; i < profile->root.children.count; i++) {
        struct context *context = profile->root.children.items[i];
        if (context->total && lookup_length(context->function->text) < context->function->length)
            TRY_ALLOC(lookup_name(profile, context->function) && VEC_PUSH(&j->parts, context));
    }
    VEC_SORT(&j->parts, compare_hottest_first);
    TRY_ALLOC(j->functions = functions_by_name(j->binary, &profile->names));
    for (size_t i = 0; i < j->parts.count; i++) {
        const struct name *name = lookup_name(profile, j->parts.items[i]->function);
        TRY_ALLOC(name);
        TRY(join(j, j->parts.items[i], name));
    }
    return NULL;
}

bool names_have_suffixes(const struct binary *binary)
{
    enum compiler_family family = binary_compiler_reading(binary, false).family;
    return binary_info(binary)->has_probes || family == COMPILER_CLANG || family == COMPILER_RUSTC;
}

struct error *join_parts(struct binary *binary, struct profile *profile)
{
    if (!names_have_suffixes(binary))
        return NULL;
    struct joining j = {.binary = binary, .profile = profile};
    struct error *error = join_all(&j);
    VEC_FREE(&j.parts);
    free(j.functions);
    return error;
}
