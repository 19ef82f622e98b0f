#include "base/output.h"
#include "cli/command.h"
#include "view/inspection.h"

struct inspect_settings {
    struct inspect_options options;
    bool as_json;
};
#define FLAG_SETTINGS struct inspect_settings

static const struct inspect_settings defaults = {0};

static const struct flag flags[] = {
    {"json", FLAG_INTO(as_json), .common = true, .help = "Print JSON, which lists everything"},
    {"binary", FLAG_INTO(options.binary), .value_name = "FILE", .common = true,
     .help = "For a profile: say whether it fits this binary, as csprof check does"},
    THREADS_FLAG(options.threads),
    {0},
};

static struct error *print(const struct inspection *inspection, bool as_json)
{
    struct output out;
    TRY(output_open(&out, "-"));
    (as_json ? inspection_as_json : inspection_as_text)(inspection, &out.buffer);
    return output_close(&out, NULL);
}

static struct error *run(struct invocation *invocation)
{
    struct inspect_settings *settings = invocation->settings;
    if (invocation->arguments.count != 1)
        return error_new(ERROR_USAGE,
                         "inspect takes one file: a recording, binary, profile or counts file");
    settings->options.warnings = &invocation->warnings;
    struct inspection inspection;
    struct error *error = inspect(invocation->arguments.items[0], &settings->options, &inspection);
    if (!error)
        error = print(&inspection, settings->as_json);
    inspection_deinit(&inspection);
    return error;
}

const struct command inspect_command = {
    .name = "inspect",
    .summary = "Say what a recording, binary or profile holds",
    .usage = "[--json] FILE",
    .description =
        "Tells the kind of FILE by its content, describes it, and says whether it is fit "
        "for use and what would make it better. The exit status is 0 whenever the file "
        "could be read. - is a recording on standard input.",
    .example = "csprof inspect perf.data\n"
               "csprof inspect --binary=app app.prof",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
