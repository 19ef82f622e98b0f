#include "jobs/build.h"
#include "cli/command.h"
#include "jobs/optimize/optimize.h"

#include <math.h>
#include <sys/wait.h>

struct build_settings {
    struct build_options options;
    double min_fit;
    bool min_fit_given;
};
#define FLAG_SETTINGS struct build_settings

static const struct build_settings defaults = {.options.folder = DEFAULT_RECIPE_FOLDER,
                                               .min_fit = DEFAULT_MIN_FIT};

static const struct flag flags[] = {
    {"input", "i", FLAG_INTO(options.folder), .value_name = "FOLDER", .common = true,
     .help = "The folder that csprof optimize wrote"},
    {"clean", FLAG_INTO(options.clean), .value_name = "COMMAND", .common = true,
     .help = "Is run first, and removes all that the build makes",
     .default_text = "the build system's usual one, and only if files were up to date"},
    {"min-fit", FLAG_INTO(min_fit), FLAG_GIVEN(min_fit_given), .value_name = "PERCENT",
     .common = true, .help = "Exit with 3 unless this share of each profile's counts fits",
     .default_text = "only a warning, below 90"},
    THREADS_FLAG(options.threads),
    {0},
};

// One word is a shell's command already.
static void join_command(struct string_list words, struct buffer *text)
{
    for (size_t i = 0; i < words.count; i++) {
        buffer_text(text, i ? " " : "");
        (words.count > 1 ? buffer_shell_word : buffer_text)(text, words.items[i]);
    }
}

static struct error *judge_fits(struct invocation *invocation, const struct build_result *result)
{
    const struct build_settings *settings = invocation->settings;
    struct buffer text = {0};
    buffer_printf(&text,
                  result->is_plain ? "built as you do, since the recipe is %s" : "built with %s",
                  result->recipe);
    size_t stale = 0;
    for (size_t i = 0; i < result->fits.count; i++) {
        const struct program_fit *fit = &result->fits.items[i];
        double shown = floor(10 * fit->percent) / 10;
        buffer_printf(&text, "%s %.1f%% of %s", i ? "," : "; the profile fits", shown,
                      fit->program);
        stale += fit->percent < settings->min_fit;
        if (fit->percent < settings->min_fit)
            warnings_add(
                &invocation->warnings,
                "%s %s stale: only %.1f%% of its counts fit %s%s; %srun csprof optimize again",
                fit->profile, result->missed_sources ? "may be" : "is", shown, fit->program,
                fit->misfits, result->missed_sources ? "if every source was compiled, " : "");
    }
    print_progress(buffer_string(&text));
    buffer_deinit(&text);
    bool is_unchecked = result->has_profiles && !result->fits.count;
    if (!(stale || is_unchecked) || !settings->min_fit_given)
        return NULL;
    invocation->error_status = EXIT_DOES_NOT_FIT;
    if (is_unchecked)
        return error_new(ERROR_BAD_DATA,
                         "the build is done, but it linked no program that --min-fit could judge");
    return error_new(ERROR_BAD_DATA, "the build is done, but a profile fits less than --min-fit=%g",
                     settings->min_fit);
}

static struct error *run(struct invocation *invocation)
{
    struct build_settings *settings = invocation->settings;
    struct build_options *options = &settings->options;
    if (!(settings->min_fit >= 0 && settings->min_fit <= 100))
        return error_new(ERROR_USAGE, "--min-fit is %g; give a percentage from 0 to 100",
                         settings->min_fit);
    struct buffer command = {0};
    join_command(invocation->arguments, &command);
    options->command = command.count ? buffer_string(&command) : NULL;
    options->warnings = &invocation->warnings;
    options->on_progress = print_progress;
    struct build_result result = {0};
    struct error *error = command.failed ? error_no_memory() : build_run(options, &result);
    if (WIFEXITED(result.wait_status))
        invocation->error_status = WEXITSTATUS(result.wait_status);
    invocation->ending_signal = result.interrupted_by;
    if (!error)
        error = judge_fits(invocation, &result);
    build_result_deinit(&result);
    buffer_deinit(&command);
    return error;
}

const struct command build_command = {
    .name = "build",
    .summary = "Build a project by the recipe that optimize chose",
    .usage = "[-i FOLDER] [--min-fit=PERCENT] [-- COMMAND...]",
    .description =
        "Runs the build with the recipe's flags and profiles, and without any training. It then "
        "checks that the profiles still fit the source, and warns if they have gone stale. Run it "
        "in the folder where csprof optimize ran, in any checkout. If the build fails, csprof ends "
        "with its exit status.",
    .example = "csprof build -i csprof-profile -- make -j\n"
               "csprof build --min-fit=90 -- cmake --build build",
    COMMAND_FLAGS(flags, defaults),
    .runs_program = true,
    .run = run,
};
