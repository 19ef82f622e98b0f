#include "generate/call_reach.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "counts/discriminator.h"
#include "generate/name_map.h"
#include "generate/touched.h"
#include "profile/lookup_names.h"

enum { PROBES_IN_RUN = 1 << 11 };

struct hosted_scope {
    const struct scope *scope;
    const struct function_range *host;
};

DEFINE_MAP(scope_set, struct hosted_scope, char)
DEFINE_MAP(site_set, struct sited_call, char) // With no callees.

struct direct_call {
    struct sited_call call;
    const struct function_range *host;
};

// One thread's, and in the end that of all.
struct reach_search {
    struct binary *binary;
    const struct profile *profile;
    const struct touched *touched;
    const struct function **functions;

    struct reach_map reaches;
    VEC(bool) was_inlined; // By the id of a name.
    struct scope_set seen;
    struct name_map names;
    VEC(struct direct_call) direct_calls;
    struct site_set indirect_sites;
    THREADS_APART;
};

const struct function **functions_by_name(const struct binary *binary, const struct names *names)
{
    const struct function **found = calloc(names->by_id.count + 1, sizeof *found);
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; found && i < count; i++) {
        const struct name *name = names_find_foreign(names, functions[i].name);
        if (name)
            found[name->id] = &functions[i];
    }
    return found;
}

// NULL if the profile lacks it.
static const struct name *own_name(struct reach_search *s, const struct name *name)
{
    const struct name_map_entry *known = name_map_find(&s->names, name);
    if (known)
        return known->value;
    const struct name *own = names_find_foreign(&s->profile->names, name);
    struct name_map_entry *added = name_map_put(&s->names, name);
    if (added) // Else it is looked for again.
        added->value = own;
    return own;
}

// False if the profile lacks either function.
static bool name_call(struct reach_search *s, const struct name *caller, struct location site,
                      const struct name *callee, struct sited_call *out)
{
    if (!s->profile->probe_based)
        site.discriminator = discriminator_base(site.discriminator, s->profile->flow_sensitive);
    *out = (struct sited_call){own_name(s, caller), own_name(s, callee), site};
    return out->caller && out->callee;
}

// `host` is the code that the call is in.
static enum call_reach judge(const struct reach_search *s, struct sited_call call,
                             const struct function_range *host)
{
    const char *name = call.callee->text;
    const struct function *callee = s->functions[call.callee->id];
    bool has_site = !s->profile->probe_based || call.site.offset;
    if (!has_site || lookup_length(name) < call.callee->length ||
        (callee && callee->ranges[0]->has_alias))
        return REACH_UNSURE;
    // rustc copies a function that has no code of its own into each unit that calls it.
    if (is_unique_name(name) || (!callee && !strncmp(name, "_R", 2)))
        return REACH_PRIVATE;
    return callee && binary_place_in_unit(callee, host) == IN_SAME_UNIT ? REACH_SAME_FILE
                                                                        : REACH_UNSURE;
}

// A call in an inline function is seen once for each copy, and the worst one holds.
static struct error *note(struct reach_search *s, struct sited_call call, enum call_reach reach)
{
    size_t known = s->reaches.count;
    struct reach_map_entry *entry = reach_map_put(&s->reaches, call);
    TRY_ALLOC(entry);
    entry->value = s->reaches.count > known ? reach : MIN(entry->value, reach);
    return NULL;
}

static struct error *note_inlined_calls(struct reach_search *s, const struct scope *scope,
                                        const struct function_range *host)
{
    for (; scope && scope->caller; scope = scope->caller) {
        size_t known = s->seen.count;
        TRY_ALLOC(scope_set_put(&s->seen, (struct hosted_scope){scope, host}));
        if (s->seen.count == known)
            break;
        struct sited_call call;
        if (name_call(s, scope->caller->function, scope->call_site, scope->function, &call)) {
            s->was_inlined.items[call.callee->id] = true;
            TRY(note(s, call, judge(s, call, host)));
        }
    }
    return NULL;
}

static struct error *list_call(struct reach_search *s, uint64_t address, const struct scope *scope,
                               struct location site, const struct function_range *host)
{
    uint64_t target;
    const struct name *callee = NULL;
    struct sited_call call;
    if (binary_direct_target(s->binary, address, &target)) {
        TRY(binary_entered_name(s->binary, target, &callee));
        if (callee && name_call(s, scope->function, site, callee, &call))
            TRY_ALLOC(VEC_PUSH(&s->direct_calls, (struct direct_call){call, host}));
    } else if (name_call(s, scope->function, site, scope->function, &call)) {
        call.callee = NULL;
        TRY_ALLOC(site_set_put(&s->indirect_sites, call));
    }
    return NULL;
}

static struct error *read_probes(struct reach_search *s, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct probe *probe = s->touched->probes.items[i];
        const struct scope *scope = &probe->record->scope;
        if (probe->kind == PROBE_BLOCK && !scope->caller)
            continue;
        const struct function_range *host = binary_range_at(s->binary, probe->address);
        if (!host)
            continue;
        TRY(note_inlined_calls(s, scope, host));
        if (probe->kind != PROBE_BLOCK)
            TRY(list_call(s, probe->address, scope, (struct location){probe->at.offset, 0}, host));
    }
    return NULL;
}

static struct error *read_lines(struct reach_search *s, const struct function_range *host)
{
    struct source_spans spans;
    TRY(binary_source_spans(s->binary, host, &spans));
    for (size_t i = 0; i < spans.count; i++) {
        const struct source_span *span = &spans.items[i];
        uint64_t end = i + 1 < spans.count ? span[1].start : host->end;
        TRY(note_inlined_calls(s, span->scope, host));
        for (uint64_t at = span->start; span->scope && at < end;
             at = binary_instruction_from(s->binary, at + 1)) {
            enum instruction_kind kind = binary_instruction(s->binary, at).kind;
            if (kind == INSTRUCTION_CALL || kind == INSTRUCTION_DIRECT_JUMP)
                TRY(list_call(s, at, span->scope, span->at, host));
        }
    }
    return NULL;
}

// By lines, the compiler takes a call that is nested, and that it does not inline, never to have
// run. Only another call that was inlined shows that nothing in the callee forbids it.
static struct error *note_direct_calls(struct reach_search *s)
{
    for (size_t i = 0; i < s->direct_calls.count; i++) {
        struct direct_call direct = s->direct_calls.items[i];
        bool can_be_nested =
            s->profile->probe_based || s->was_inlined.items[direct.call.callee->id];
        TRY(note(s, direct.call,
                 can_be_nested ? judge(s, direct.call, direct.host) : REACH_UNSURE));
    }
    return NULL;
}

// A build with a profile calls or inlines an indirect call's likeliest targets beside it.
static void doubt_promoted_calls(struct reach_search *s)
{
    for (size_t i = 0; i < s->reaches.count; i++) {
        struct sited_call site = s->reaches.items[i].key;
        site.callee = NULL;
        if (site_set_find(&s->indirect_sites, site))
            s->reaches.items[i].value = REACH_UNSURE;
    }
}

static struct error *search_part(void *context, unsigned worker, size_t index)
{
    struct reach_search *s = (struct reach_search *)context + worker;
    TRY_ALLOC(VEC_RESIZE(&s->was_inlined, s->profile->names.by_id.count));
    if (s->profile->probe_based)
        return read_probes(s, index * PROBES_IN_RUN,
                           MIN((index + 1) * PROBES_IN_RUN, s->touched->probes.count));
    const struct function *function = s->touched->functions.items[index];
    for (uint32_t range = 0; range < function->range_count; range++)
        TRY(read_lines(s, function->ranges[range]));
    return NULL;
}

static struct error *add_search(struct reach_search *s, const struct reach_search *other)
{
    for (size_t i = 0; i < other->reaches.count; i++)
        TRY(note(s, other->reaches.items[i].key, other->reaches.items[i].value));
    for (size_t i = 0; i < other->was_inlined.count; i++)
        s->was_inlined.items[i] |= other->was_inlined.items[i];
    for (size_t i = 0; i < other->direct_calls.count; i++)
        TRY_ALLOC(VEC_PUSH(&s->direct_calls, other->direct_calls.items[i]));
    for (size_t i = 0; i < other->indirect_sites.count; i++)
        TRY_ALLOC(site_set_put(&s->indirect_sites, other->indirect_sites.items[i].key));
    return NULL;
}

// Leaves the result in the first of the searches.
static struct error *search(struct reach_search *searches, unsigned threads)
{
    const struct touched *touched = searches->touched;
    size_t parts = searches->profile->probe_based ? howmany(touched->probes.count, PROBES_IN_RUN)
                                                  : touched->functions.count;
    TRY(parallel_for(threads, parts, search_part, searches));
    TRY_ALLOC(VEC_RESIZE(&searches->was_inlined, searches->profile->names.by_id.count));
    for (unsigned i = 1; i < threads; i++)
        TRY(add_search(searches, &searches[i]));
    TRY(note_direct_calls(searches));
    doubt_promoted_calls(searches);
    return NULL;
}

static void reach_search_deinit(struct reach_search *s)
{
    reach_map_deinit(&s->reaches);
    VEC_FREE(&s->was_inlined);
    scope_set_deinit(&s->seen);
    name_map_deinit(&s->names);
    VEC_FREE(&s->direct_calls);
    site_set_deinit(&s->indirect_sites);
}

struct error *find_call_reaches(struct binary *binary, const struct profile *profile,
                                unsigned threads, struct reach_map *reaches)
{
    struct touched touched = {.wants_all_records = true};
    const struct function **functions = functions_by_name(binary, &profile->names);
    struct reach_search *searches = calloc(threads, sizeof *searches);
    struct error *error =
        functions && searches ? touched_by_profile(&touched, binary, profile) : error_no_memory();
    if (!error)
        error = touched_decode(&touched, binary, !profile->probe_based, threads);
    for (unsigned i = 0; searches && i < threads; i++)
        searches[i] = (struct reach_search){binary, profile, &touched, .functions = functions};
    if (!error && searches) {
        error = search(searches, threads);
        *reaches = searches->reaches;
        searches->reaches = (struct reach_map){0};
    }
    for (unsigned i = 0; searches && i < threads; i++)
        reach_search_deinit(&searches[i]);
    touched_deinit(&touched);
    free(searches);
    free(functions);
    return error;
}
