#include "jobs/optimize/page/page.h"

#include "base/numbers.h"
#include "base/output.h"
#include "jobs/optimize/page/hot_functions.h"
#include "report/page.h"

#include <ctype.h>

enum { SHOWN_PROGRAMS = 8 };

static const char *after_folder(const char *text, const char *folder)
{
    size_t length = strlen(folder);
    return length > 1 && !strncmp(text, folder, length) ? text + length : NULL;
}

// Whether a "/" at `at` would start a path: at the start of a word, or after a flag such as -I.
static bool starts_path(const char *text, const char *at)
{
    if (at - text >= 2 && at[-2] == '-' && isupper((uint8_t)at[-1]))
        return true;
    return at == text || !(isalnum((uint8_t)at[-1]) || strchr("._-+", at[-1]));
}

// Messages quote the compiler. A path in the project becomes relative, and of any other only the
// file's name stays.
static void put_message(const struct optimize_job *job, struct json *json, const char *key,
                        const char *message)
{
    struct buffer text = {0};
    for (const char *at = message, *rest; *at;) {
        if (*at != '/' || !starts_path(message, at)) {
            buffer_char(&text, *at++);
        } else if ((rest = after_folder(at, job->root)) && !isalnum((uint8_t)*rest)) {
            buffer_char(&text, '.');
            at = rest;
        } else {
            rest = after_folder(at, job->workspace);
            at = rest && *rest == '/' ? rest : at;
            at = (const char *)memrchr(at, '/', strcspn(at, " '\"`:,)")) + 1;
        }
    }
    json_string(json, key, buffer_string(&text));
    json->out->failed |= text.failed;
    buffer_deinit(&text);
}

// With fewer places, the page would round a figure otherwise than the terminal does.
static uint64_t billionths(double ratio)
{
    return (uint64_t)MIN(ratio * 1e9 + 0.5, 1e18);
}

static void put_speed_up(struct json *json, const char *key, struct ratio ratio)
{
    json_open(json, key, '{');
    json_number(json, "value", billionths(ratio.value));
    json_number(json, "low", billionths(ratio.low));
    json_number(json, "high", billionths(ratio.high));
    json_number(json, "rounds", ratio.pairs);
    json_close(json, '}');
}

static void put_recipes(const struct optimize_job *job, struct json *json)
{
    const struct optimize_result *result = job->result;
    json_string(json, "recipe", result->recipe);
    if (result->why_plain)
        put_message(job, json, "whyPlain", result->why_plain);
    if (result->finalist) {
        json_string(json, "finalist", result->finalist);
        put_speed_up(json, "proof", result->proof.speed_up);
        put_speed_up(json, "control", result->proof.control);
    }
    json_open(json, "candidates", '[');
    for (size_t i = 0; i < result->candidates.count; i++) {
        const struct candidate_result *candidate = &result->candidates.items[i];
        json_open(json, NULL, '{');
        json_string(json, "recipe", candidate->recipe);
        if (candidate->why_dropped)
            put_message(job, json, "whyDropped", candidate->why_dropped);
        else
            put_speed_up(json, "speedUp", candidate->speed_up);
        json_close(json, '}');
    }
    json_close(json, ']');
}

// A file that cannot be read costs only its table: the build is good without one.
static struct error *put_program(struct optimize_job *job, const struct trial *winner, size_t index,
                                 struct json *json, size_t *shown)
{
    const struct build_step *link = product_link(job, winner, index);
    const struct recipe_entry *program = link ? recipe_program(&winner->recipe, link->key) : NULL;
    if (!program || !program->profile)
        return NULL;
    struct program_builds builds = {
        .name = basename(job->products.items[index]),
        .profile = arena_printf(job->arena, "%s/%s", winner->profiles, program->profile),
        .plain = arena_printf(job->arena, "%s/%zu", job->plain->saved, index),
        .optimized = arena_printf(job->arena, "%s/%zu", winner->saved, index),
        .unstripped = *link->detail ? link->detail : NULL,
        .threads = job->options.threads,
    };
    TRY_ALLOC(builds.profile && builds.plain && builds.optimized);
    struct error *error = put_hot_functions(json, &builds);
    *shown += !error;
    if (error && error->kind == ERROR_NO_MEMORY)
        return error;
    if (error)
        warnings_add(job->options.warnings, OPTIMIZE_PAGE " lacks the hot functions of %s: %s",
                     builds.name, error->message);
    error_free(error);
    return NULL;
}

static struct error *put_result(struct optimize_job *job, const struct trial *winner,
                                struct json *json)
{
    json_open(json, NULL, '{');
    json_string(json, "version", CSPROF_VERSION);
    put_recipes(job, json);
    json_open(json, "programs", '[');
    size_t count = winner == job->plain ? 0 : job->products.count, next = 0;
    for (size_t shown = 0; next < count && shown < SHOWN_PROGRAMS; next++)
        TRY(put_program(job, winner, next, json, &shown));
    json_close(json, ']');
    json_number(json, "programsLeftOut", count - next);
    json_close(json, '}');
    TRY_ALLOC(!json->out->failed);
    return NULL;
}

struct error *write_optimize_page(struct optimize_job *job, const struct trial *winner,
                                  const char *folder)
{
    const char *path = arena_printf(job->arena, "%s/" OPTIMIZE_PAGE, folder);
    TRY_ALLOC(path);
    struct buffer json = {0};
    struct output output;
    struct error *error = put_result(job, winner, &(struct json){.out = &json});
    if (!error)
        error = output_open(&output, path);
    if (!error)
        error = output_close(&output, page_write_recipes(&json, &output));
    buffer_deinit(&json);
    return error;
}
