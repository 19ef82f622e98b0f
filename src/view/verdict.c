#include "view/verdict.h"

#include "base/json.h"
#include "trace/file_list.h"

#include <math.h>

enum { MISFITS_SHOWN = 10 };

// Rounded down, so that a fit below the threshold never seems to reach it.
static uint64_t hundredths_of_percent(uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)part * 10000 / whole) : 0;
}

static double percent(uint64_t part, uint64_t whole)
{
    return (double)hundredths_of_percent(part, whole) / 100;
}

static bool has_enough_samples(const struct check_verdict *verdict)
{
    return verdict->density >= verdict->wanted_density;
}

static void print_build(const struct check_verdict *verdict, struct buffer *out)
{
    static const char *const uses[] = {[PROFILE_USE_UNKNOWN] = "",
                                       [BUILT_WITHOUT_PROFILE] = ", without a profile",
                                       [BUILT_WITH_PROFILE] = ", with a profile"};
    struct compiler compiler = verdict->compiler;
    if (compiler.family)
        buffer_printf(out, "The binary was built by %s %u.%u%s.\n", compiler_name(compiler.family),
                      compiler.major, compiler.minor, uses[verdict->profile_use]);
}

static void print_density(const struct check_verdict *verdict, struct buffer *out)
{
    if (verdict->density <= 0)
        return;
    buffer_printf(out, "There are %s samples: hot code has %.1f counts for each %s",
                  has_enough_samples(verdict) ? "enough" : "too few", verdict->density,
                  verdict->by_probes ? "probe" : "line");
    if (!has_enough_samples(verdict))
        buffer_printf(out, "; record %.1f times as many",
                      ceil(10 * verdict->wanted_density / verdict->density) / 10);
    buffer_text(out, ".\n");
}

static void print_misfits(const struct check_verdict *verdict, struct buffer *out)
{
    size_t count = verdict->misfits.count;
    if (!count)
        return;
    buffer_text(out, "\nFunctions that do not fit");
    if (count > MISFITS_SHOWN)
        buffer_printf(out, " (the hottest %d of %zu)", MISFITS_SHOWN, count);
    buffer_char(out, '\n');
    bool is_shown[MISFIT_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < MIN(count, MISFITS_SHOWN); i++) {
        const struct checked_function *function = &verdict->misfits.items[i];
        buffer_printf(out, "  %6.2f%%  %-13s  ", percent(function->samples, verdict->samples),
                      misfit_cause_name(function->cause));
        append_recorded_name(out, function->readable_name);
        buffer_char(out, '\n');
        is_shown[function->cause] = true;
    }
    buffer_text(out, "\nRemedies\n");
    for (enum misfit_cause cause = MISFIT_CHANGED; cause < MISFIT_CAUSE_COUNT; cause++)
        if (is_shown[cause])
            buffer_printf(out, "  %s: %s\n", misfit_cause_name(cause), verdict->remedies[cause]);
}

void verdict_as_text(const struct check_verdict *verdict, const struct check_options *options,
                     struct buffer *out)
{
    buffer_printf(out, "%s %s %s: %.2f%% of its counts apply, by %s, and %g%% must.\n",
                  options->profile, verdict->passed ? "fits" : "does not fit", options->binary,
                  percent(verdict->fitting, verdict->samples),
                  verdict->by_probes ? "probes" : "lines", options->min_fit);
    if (verdict->obstacle)
        buffer_printf(out, "The cause: %s.\n", verdict->obstacle);
    print_build(verdict, out);
    print_density(verdict, out);
    print_misfits(verdict, out);
}

static void put_misfit(struct json *json, const struct check_verdict *verdict,
                       const struct checked_function *function)
{
    json_open(json, NULL, '{');
    json_string(json, "name", function->name);
    json_string(json, "readable_name", function->readable_name);
    if (function->new_name)
        json_string(json, "new_name", function->new_name);
    json_number(json, "samples", function->samples);
    json_decimal(json, "share", hundredths_of_percent(function->samples, verdict->samples));
    json_string(json, "cause", misfit_cause_name(function->cause));
    json_string(json, "remedy", verdict->remedies[function->cause]);
    json_close(json, '}');
}

static void put_build(struct json *json, const struct check_verdict *verdict)
{
    if (verdict->compiler.family) {
        json_open(json, "compiler", '{');
        json_string(json, "name", compiler_name(verdict->compiler.family));
        json_number(json, "major", verdict->compiler.major);
        json_number(json, "minor", verdict->compiler.minor);
        json_close(json, '}');
    }
    if (verdict->profile_use != PROFILE_USE_UNKNOWN)
        json_bool(json, "built_with_profile", verdict->profile_use == BUILT_WITH_PROFILE);
}

void verdict_as_json(const struct check_verdict *verdict, const struct check_options *options,
                     struct buffer *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_decimal(&json, "fit", hundredths_of_percent(verdict->fitting, verdict->samples));
    json_decimal(&json, "min_fit", (uint64_t)round(100 * options->min_fit));
    json_bool(&json, "passed", verdict->passed);
    if (verdict->obstacle)
        json_string(&json, "obstacle", verdict->obstacle);
    json_bool(&json, "probes", verdict->by_probes);
    json_number(&json, "samples", verdict->samples);
    json_decimal(&json, "density", (uint64_t)fmin(100 * verdict->density, 0x1p63));
    json_bool(&json, "enough_samples", has_enough_samples(verdict));
    put_build(&json, verdict);
    json_open(&json, "functions", '[');
    for (size_t i = 0; i < verdict->misfits.count; i++)
        put_misfit(&json, verdict, &verdict->misfits.items[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}
