#include "base/output.h"
#include "cli/command.h"
#include "view/optimization.h"

#include <unistd.h>

struct optimize_settings {
    struct optimize_options options;
    struct string_list recordings, binaries;
    const char *json;
};
#define FLAG_SETTINGS struct optimize_settings

static const struct optimize_settings defaults = {.options = OPTIMIZE_DEFAULTS};

static const struct choice figures[] = {
    {"time", FIGURE_TIME, "How long the test takes"},
    {"higher", FIGURE_HIGHER_IS_BETTER, "The number on its last line, such as requests a second"},
    {"lower", FIGURE_LOWER_IS_BETTER, "The number on its last line, such as a latency"},
    {0},
};

static const struct flag flags[] = {
    {"train", FLAG_INTO(options.train), .value_name = "COMMAND", .common = true,
     .help = "Runs the program on typical work"},
    {"test", FLAG_INTO(options.test), .value_name = "COMMAND", .common = true,
     .help = "Is timed, and must succeed; under a second is best", .default_text = "--train"},
    {"build", FLAG_INTO(options.build), .value_name = "COMMAND", .common = true,
     .help = "Builds the project", .default_text = "the build system's usual one"},
    {"clean", FLAG_INTO(options.clean), .value_name = "COMMAND", .common = true,
     .help = "Removes all that the build makes", .default_text = "the build system's usual one"},
    {"output", "o", FLAG_INTO(options.output), .value_name = "FOLDER", .common = true,
     .help = "Where to write the recipe and its profiles"},
    {"effort", FLAG_INTO(options.effort), .common = true, .help = "The most recipes to try"},
    {"timing", FLAG_INTO(options.timing_seconds), .value_name = "SECONDS", .common = true,
     .help = "About how long to spend on timing; more shows smaller gains"},
    {"figure", FLAG_CHOICE_INTO(options.figure, figures), .common = true,
     .help = "What tells a better run of the test"},
    {"recording", FLAG_INTO(recordings), .value_name = "FILE", .common = true,
     .help = "A recording of the deployed program, in place of training; repeat it for several"},
    {"binary", FLAG_INTO(binaries), .value_name = "FILE",
     .help = "The binary of those recordings, with its debug information; repeat it for several",
     .default_text = "the file that ran"},
    {"json", FLAG_INTO(json), .value_name = "FILE", .common = true,
     .help = "Write the recipe and the speed-ups as JSON; - is standard output"},
    THREADS_FLAG(options.threads),
    {0},
};

// So that a slip in its name shows now, and not in an hour.
static struct error *check_writable(const char *path)
{
    struct output out;
    if (!access(path, W_OK) && access(path, X_OK))
        return NULL;
    TRY(output_open(&out, path));
    error_free(output_close(&out, error_no_memory())); // Any error discards it.
    return NULL;
}

static struct error *print_result(const struct optimize_settings *settings,
                                  const struct optimize_result *result)
{
    struct buffer text = {0};
    optimization_as_text(result, settings->options.output, &text);
    print_buffer(settings->json && !strcmp(settings->json, "-") ? stderr : stdout, &text);
    if (!settings->json)
        return NULL;
    struct output out;
    TRY(output_open(&out, settings->json));
    optimization_as_json(result, &out.buffer);
    return output_close(&out, NULL);
}

static struct error *with_state(struct error *error, struct optimize_result *result,
                                const char *folder)
{
    struct buffer *output = &result->failed_output;
    if (output->count && VEC_LAST(output) != '\n')
        buffer_char(output, '\n');
    print_buffer(stderr, output);
    if (!result->tree)
        return error;
    struct error *whole = access(folder, F_OK)
                              ? error_new(error->kind, "%s\n%s", error->message, result->tree)
                              : error_new(error->kind, "%s\n%s %s is as it was.", error->message,
                                          result->tree, folder);
    error_free(error);
    return whole;
}

static struct error *run(struct invocation *invocation)
{
    struct optimize_settings *settings = invocation->settings;
    struct optimize_options *options = &settings->options;
    if (invocation->arguments.count)
        return error_new(ERROR_USAGE,
                         "'%s' is no flag; put each command in quotes, as in --train='./app input'",
                         invocation->arguments.items[0]);
    if (settings->json)
        TRY(check_writable(settings->json));
    options->recordings = settings->recordings.items;
    options->recording_count = settings->recordings.count;
    options->binaries = settings->binaries.items;
    options->binary_count = settings->binaries.count;
    options->warnings = &invocation->warnings;
    options->on_progress = print_progress;
    struct optimize_result result;
    struct error *error = optimize_run(options, &result);
    print_warnings(&invocation->warnings);
    error = error ? with_state(error, &result, options->output) : print_result(settings, &result);
    invocation->ending_signal = result.interrupted_by;
    optimize_result_deinit(&result);
    return error;
}

const struct command optimize_command = {
    .name = "optimize",
    .summary = "Make a project faster: profile it, try recipes, and keep the fastest build",
    .usage = "--train=COMMAND [--test=COMMAND] [--build=COMMAND]",
    .description =
        "Builds the project as you do, records the training, builds it again by several recipes, "
        "times them, and leaves the tree built by the fastest. If none beats your build by more "
        "than the noise, that build stays, and the exit status is still 0. It works with any build "
        "that runs Clang, GCC or rustc, and edits nothing. Commands run through sh -c.\n\n"
        "The folder gets the recipe and its profiles. Commit it, and csprof build repeats the "
        "build.",
    .example = "csprof optimize --train='./app typical-input'\n"
               "csprof optimize --clean='make clean' --build='make -j' --train='./app a' "
               "--test='./app b'",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
