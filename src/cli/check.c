#include "base/output.h"
#include "cli/command.h"
#include "view/verdict.h"

struct check_settings {
    struct check_options options;
    bool as_json;
};
#define FLAG_SETTINGS struct check_settings

static const struct check_settings defaults = {.options.min_fit = DEFAULT_MIN_FIT};

static const struct flag flags[] = {
    {"binary", FLAG_INTO(options.binary), .value_name = "FILE", .common = true,
     .help = "The program or library, built with or without the profile"},
    {"min-fit", FLAG_INTO(options.min_fit), .value_name = "PERCENT", .common = true,
     .help = "The share of the counts that must fit"},
    {"json", FLAG_INTO(as_json), .common = true, .help = "Print JSON, which lists everything"},
    {"debug-binary", FLAG_INTO(options.debug_path), .value_name = "FILE",
     .help = "The binary's debug information, if it is in a file of its own"},
    {"dwp", FLAG_INTO(options.package_path), .value_name = "FILE",
     .help = "The package of its split DWARF"},
    THREADS_FLAG(options.threads),
    {0},
};

static struct error *print(const struct check_verdict *verdict,
                           const struct check_settings *settings)
{
    struct output out;
    TRY(output_open(&out, "-"));
    (settings->as_json ? verdict_as_json : verdict_as_text)(verdict, &settings->options,
                                                            &out.buffer);
    return output_close(&out, NULL);
}

static struct error *run(struct invocation *invocation)
{
    struct check_settings *settings = invocation->settings;
    struct check_options *options = &settings->options;
    if (invocation->arguments.count != 1 || !options->binary)
        return error_new(ERROR_USAGE, "check takes one profile and a binary, as in "
                                      "'csprof check app.prof --binary=app'");
    if (!(options->min_fit >= 0 && options->min_fit <= 100))
        return error_new(ERROR_USAGE, "--min-fit is %g; give a percentage from 0 to 100",
                         options->min_fit);
    options->profile = invocation->arguments.items[0];
    options->warnings = &invocation->warnings;
    struct check_verdict verdict;
    struct error *error = check_files(options, &verdict);
    if (!error)
        error = print(&verdict, settings);
    invocation->exit_status = verdict.passed ? 0 : EXIT_DOES_NOT_FIT;
    verdict_deinit(&verdict);
    return error;
}

const struct command check_command = {
    .name = "check",
    .summary = "Say how much of a profile fits a binary, as a gate for CI",
    .usage = "PROFILE --binary=FILE [--min-fit=PERCENT] [--json]",
    .description =
        "Gives the share of the counts that the binary's compiler can apply to its source, names "
        "the hottest functions that do not fit, each with its cause and a remedy, and says whether "
        "there are enough samples. The exit status is 0 if the share reaches --min-fit, 3 if it "
        "does not, and 1 after an error.",
    .example = "csprof check app.prof --binary=app\n"
               "csprof check app.prof --binary=app --min-fit=95 --json",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
