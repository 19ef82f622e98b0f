#include "jobs/optimize/page/hot_functions.h"

#include "base/numbers.h"
#include "format/demangle.h"
#include "format/format.h"
#include "jobs/optimize/page/built_code.h"
#include "profile/layout.h"
#include "profile/totals.h"
#include "profile/walk.h"

enum { SHOWN_FUNCTIONS = 20, SHOWN_CALLEES = 4 };

struct function_heat {
    const struct name *stem;
    uint64_t counts;
};

typedef VEC(struct function_heat) heat_list;

struct program_study {
    struct json *json;
    struct warnings unheard;
    struct built_code plain, optimized;
    struct profile *profile;
    struct names stems; // Of the profile's functions.
    heat_list by_stem;
    uint64_t counts;
    struct names shown;
    struct spellings spellings;
    struct buffer text;
};

static struct error *open_builds(struct program_study *study, const struct program_builds *builds)
{
    struct binary_options options = {
        .ignore_probes = true, .threads = builds->threads, .warnings = &study->unheard};
    TRY(built_code_open(&study->plain, builds->plain, &options));
    TRY(built_code_open(&study->optimized, builds->optimized, &options));
    if (!study->optimized.pieces.count && builds->unstripped)
        TRY(built_code_open(&study->optimized, builds->unstripped, &options));
    return NULL;
}

// The function that a context's code is part of in the plain build. NULL if memory ran out.
static const struct name *owner_of(struct program_study *study, const struct context *context,
                                   const struct name *callers_owner)
{
    function_stem(&study->text, context->function->text);
    const struct name *stem =
        names_intern(&study->stems, buffer_string(&study->text), study->text.count);
    if (!stem || study->text.failed || !VEC_RESIZE(&study->by_stem, study->stems.by_id.count))
        return NULL;
    study->by_stem.items[stem->id].stem = stem;
    const struct built_code *code = study->plain.pieces.count ? &study->plain : &study->optimized;
    return callers_owner && !built_code_has(code, stem) ? callers_owner : stem;
}

static struct error *measure_heat(struct program_study *study, const char *path)
{
    TRY(profile_read(path, NULL, &study->profile));
    if (!study->profile->flat_contexts)
        TRY(profile_remove_base_copies(study->profile));
    VEC(const struct name *) owners = {0}; // Of the contexts on the walk's path.
    struct walk walk = {0};
    for (walk_start_below(&walk, &study->profile->root); walk_next_entering(&walk);) {
        owners.count = MIN(owners.count, walk.depth);
        const struct name *owner =
            owner_of(study, walk.context, owners.count ? VEC_LAST(&owners) : NULL);
        if ((walk.failed = !owner || !VEC_PUSH(&owners, owner)))
            break;
        uint64_t own = profile_own_samples(study->profile, walk.context);
        struct function_heat *heat = &study->by_stem.items[owner->id];
        accumulate(&heat->counts, own);
        accumulate(&study->counts, own);
    }
    VEC_FREE(&owners);
    return walk_finish(&walk);
}

static int compare_heat(const void *left, const void *right)
{
    const struct function_heat *a = left, *b = right;
    return a->counts != b->counts ? COMPARE(b->counts, a->counts) : name_compare(a->stem, b->stem);
}

static void put_stem(struct program_study *study, const char *key, const struct name *stem)
{
    const struct name *shown = names_import(&study->shown, stem);
    study->json->out->failed |= !shown;
    json_number(study->json, key, shown ? shown->id : 0);
}

static void put_code(struct json *json, const char *key, const struct function_code *code)
{
    json_open(json, key, '{');
    json_number(json, "bytes", code->size);
    json_number(json, "coldBytes", code->cold_size);
    json_number(json, "calls", code->calls);
    json_close(json, '}');
}

// Only those that ran, the hottest first.
static void put_lost_callees(struct program_study *study, const struct function_code *before,
                             const struct function_code *after)
{
    size_t count = 0;
    json_open(study->json, "noLongerCalls", '[');
    for (size_t i = 0; after->size && i < study->by_stem.count; i++) {
        struct function_heat callee = study->by_stem.items[i];
        if (callee.counts && names_find(&before->callees, callee.stem->text, callee.stem->length) &&
            !names_find(&after->callees, callee.stem->text, callee.stem->length) &&
            count++ < SHOWN_CALLEES)
            put_stem(study, NULL, callee.stem);
    }
    json_close(study->json, ']');
    json_number(study->json, "lostCallees", count);
}

static struct error *put_function(struct program_study *study, struct function_heat heat)
{
    struct function_code before = {0}, after = {0};
    struct error *error = first_error(built_code_describe(&study->plain, heat.stem, &before),
                                      built_code_describe(&study->optimized, heat.stem, &after));
    json_open(study->json, NULL, '{');
    put_stem(study, "name", heat.stem);
    json_number(study->json, "counts", heat.counts);
    put_code(study->json, "before", &before);
    put_code(study->json, "after", &after);
    put_lost_callees(study, &before, &after);
    json_close(study->json, '}');
    names_deinit(&before.callees);
    names_deinit(&after.callees);
    return error;
}

static struct error *put_names(struct program_study *study)
{
    TRY(spellings_init(&study->spellings, &study->shown, true));
    json_open(study->json, "names", '[');
    for (size_t id = 0; id < study->shown.by_id.count; id++) {
        const struct name *spelling = study->spellings.by_id[id];
        json_open(study->json, NULL, '[');
        json_string(study->json, NULL, spelling->text);
        json_bool(study->json, NULL, spelling != study->shown.by_id.items[id]);
        json_close(study->json, ']');
    }
    json_close(study->json, ']');
    return NULL;
}

static struct error *put_study(struct program_study *study, const struct program_builds *builds)
{
    TRY(open_builds(study, builds));
    TRY(measure_heat(study, builds->profile));
    VEC_SORT(&study->by_stem, compare_heat);
    struct json *json = study->json;
    json_open(json, NULL, '{');
    json_string(json, "program", builds->name);
    json_number(json, "counts", study->counts);
    json_bool(json, "stripped", !study->plain.pieces.count || !study->optimized.pieces.count);
    json_open(json, "functions", '[');
    for (size_t i = 0; i < MIN(study->by_stem.count, SHOWN_FUNCTIONS); i++)
        if (study->by_stem.items[i].counts)
            TRY(put_function(study, study->by_stem.items[i]));
    json_close(json, ']');
    TRY(put_names(study));
    json_close(json, '}');
    return NULL;
}

struct error *put_hot_functions(struct json *json, const struct program_builds *builds)
{
    struct program_study study = {.json = json, .unheard = WARNINGS_INIT};
    struct error *error = put_study(&study, builds);
    built_code_close(&study.plain);
    built_code_close(&study.optimized);
    warnings_deinit(&study.unheard);
    profile_destroy(study.profile);
    names_deinit(&study.stems);
    VEC_FREE(&study.by_stem);
    spellings_deinit(&study.spellings);
    names_deinit(&study.shown);
    buffer_deinit(&study.text);
    return error;
}
