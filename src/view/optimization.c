#include "view/optimization.h"

#include "base/json.h"
#include "base/numbers.h"
#include "trace/file_list.h"

static void append_ratio(struct buffer *out, struct ratio ratio)
{
    buffer_printf(out, "%.3f (%.3f to %.3f)", ratio.value, ratio.low, ratio.high);
}

static void append_candidates(const struct optimize_result *result, struct buffer *out)
{
    int width = (int)strlen("Recipe");
    for (size_t i = 0; i < result->candidates.count; i++)
        width = MAX(width, (int)strlen(result->candidates.items[i].recipe));
    if (result->candidates.count)
        buffer_printf(out, "%-*s  Speed-up, as measured to choose among them\n", width, "Recipe");
    for (size_t i = 0; i < result->candidates.count; i++) {
        const struct candidate_result *candidate = &result->candidates.items[i];
        buffer_printf(out, "%-*s  ", width, candidate->recipe);
        if (candidate->why_dropped) {
            buffer_text(out, "dropped: ");
            append_recorded_name(out, candidate->why_dropped);
        } else {
            append_ratio(out, candidate->speed_up);
        }
        buffer_text(out, i + 1 < result->candidates.count ? "\n" : "\n\n");
    }
}

static void append_verdict(const struct optimize_result *result, struct buffer *out)
{
    const struct proof *proof = &result->proof;
    if (result->why_plain) {
        buffer_text(out, "Your own build stays: ");
        append_recorded_name(out, result->why_plain);
        buffer_text(out, ".\n");
    } else {
        buffer_printf(out,
                      "The tree is built with %s, which is %.2f times as fast as your build.\n",
                      result->recipe, proof->speed_up.value);
    }
    if (!result->finalist)
        return;
    buffer_printf(out, "In %zu fresh rounds, with 95%% intervals, %s measured ",
                  proof->speed_up.pairs, result->finalist);
    append_ratio(out, proof->speed_up);
    buffer_text(out, ",\nand a copy of your build ");
    append_ratio(out, proof->control);
    buffer_text(out, ".\n");
    if (result->why_plain && proof->speed_up.high > 1.03)
        buffer_text(out,
                    "A gain may be hidden in the noise. Raise --timing, or give a shorter --test, "
                    "for more rounds.\n");
}

static double kib_to_run(struct program_size size)
{
    return (double)(size.all - size.probes - size.debug) / 1024;
}

static void append_shipping(const struct optimize_result *result, struct buffer *out)
{
    for (size_t i = 0; !result->uses_bolt && i < result->programs.count; i++) {
        const struct program_result *program = &result->programs.items[i];
        struct program_size size = program->optimized;
        if (!size.probes && !size.debug)
            continue;
        buffer_text(out, "\nKeep ");
        append_recorded_name(out, program->path);
        buffer_printf(
            out,
            " for profiling, and ship a copy without its debug information%s.\n"
            "That has about %.0f KiB, where your build's has %.0f KiB:\n    strip --strip-debug %s",
            size.probes ? " and probes" : "", kib_to_run(size), kib_to_run(program->plain),
            size.probes ? "-R .pseudo_probe -R .pseudo_probe_desc " : "");
        buffer_shell_word(out, program->path);
        buffer_text(out, " -o ");
        buffer_shell_word(out, program->path);
        buffer_text(out, ".stripped\n");
    }
}

void optimization_as_text(const struct optimize_result *result, const char *folder,
                          struct buffer *out)
{
    append_candidates(result, out);
    append_verdict(result, out);
    if (result->why_plain && result->had_recipe) {
        append_recorded_name(out, folder);
        buffer_text(out, result->finalist ? " now says so too, in place of its older recipe.\n"
                                          : " keeps its older recipe, as nothing was timed.\n");
    }
    if (result->why_plain)
        return;
    if (result->leaves_bitcode)
        buffer_text(out,
                    "Its objects are only for LTO, so clean before you build without csprof.\n");
    buffer_text(out, "\nCommit the folder ");
    append_recorded_name(out, folder);
    buffer_printf(out,
                  "; " OPTIMIZE_PAGE
                  " in it shows what changed. From now on, build with\nthis command, which took "
                  "%.1f s where yours took %.1f s:\n    csprof build -i ",
                  result->last_build_seconds, result->plain_build_seconds);
    buffer_shell_word(out, folder);
    buffer_text(out, " -- ");
    if (strpbrk(result->build, ";&|<>()\n")) {
        buffer_char(out, '\'');
        for (const char *c = result->build; *c; c++)
            *c == '\'' ? buffer_text(out, "'\\''") : buffer_char(out, *c);
        buffer_char(out, '\'');
    } else {
        buffer_text(out, result->build);
    }
    buffer_char(out, '\n');
    append_shipping(result, out);
}

static void put_ratio(struct json *json, struct ratio ratio)
{
    json_real(json, "speed_up", ratio.value);
    json_real(json, "low", ratio.low);
    json_real(json, "high", ratio.high);
    json_number(json, "rounds", ratio.pairs);
}

static void put_candidates(struct json *json, const struct optimize_result *result)
{
    json_open(json, "candidates", '[');
    for (size_t i = 0; i < result->candidates.count; i++) {
        const struct candidate_result *candidate = &result->candidates.items[i];
        json_open(json, NULL, '{');
        json_string(json, "recipe", candidate->recipe);
        if (candidate->why_dropped)
            json_string(json, "dropped", candidate->why_dropped);
        else
            put_ratio(json, candidate->speed_up);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void optimization_as_json(const struct optimize_result *result, struct buffer *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "version", 1);
    json_string(&json, "recipe", result->recipe);
    put_ratio(&json, result->why_plain ? (struct ratio){1, 1, 1, 0} : result->proof.speed_up);
    if (result->why_plain)
        json_string(&json, "reason", result->why_plain);
    if (result->finalist) {
        json_open(&json, "finalist", '{');
        json_string(&json, "recipe", result->finalist);
        put_ratio(&json, result->proof.speed_up);
        json_close(&json, '}');
        json_open(&json, "control", '{');
        put_ratio(&json, result->proof.control);
        json_close(&json, '}');
    }
    put_candidates(&json, result);
    json_open(&json, "seconds", '{');
    json_real(&json, "building", result->building_seconds);
    json_real(&json, "training", result->training_seconds);
    json_real(&json, "timing", result->timing_seconds);
    json_real(&json, "own", result->own_seconds);
    json_close(&json, '}');
    json_close(&json, '}');
}
