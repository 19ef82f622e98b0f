#include "jobs/report/report.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "view/gen_summary.h"

#define FLAG_SETTINGS struct report_options

static const struct report_options defaults = {.output = "report.html", .precise = true};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(output), .value_name = "FILE", .common = true,
     .help = "Where to write; - is standard output"},
    {"binary", FLAG_INTO(binary), .value_name = "FILE", .common = true,
     .help = "The program that ran. A recording needs it; a profile gains its source"},
    {"base", FLAG_INTO(base), .value_name = "OLD", .common = true,
     .help = "Show what changed since this recording or profile"},
    {"base-binary", FLAG_INTO(base_binary), .value_name = "FILE",
     .help = "The program that ran, if the base is a recording", .default_text = "as --binary"},
    {"source-dir", FLAG_INTO(source_directory), .value_name = "DIR", .common = true,
     .help = "Where the source is, if it has moved since the build"},
    {"debug-binary", FLAG_INTO(debug_binary), .value_name = "FILE",
     .help = "The program's separate debug information", .default_text = "look for it"},
    {"precise", FLAG_INTO(precise), .help = "Count recordings as csprof gen --precise does"},
    THREADS_FLAG(threads),
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct report_options *options = invocation->settings;
    if (!invocation->arguments.count)
        return error_new(ERROR_USAGE, "report takes recordings or one profile, as in 'csprof "
                                      "report perf.data --binary=app'");
    options->inputs = invocation->arguments.items;
    options->input_count = invocation->arguments.count;
    struct progress progress = {0};
    options->progress = progress_is_possible() ? progress_update : NULL;
    options->progress_context = &progress;
    struct gen_outcome outcome = {0};
    struct error *error = write_report(options, &invocation->warnings, &outcome);
    progress_clear(&progress);
    print_warnings(&invocation->warnings);
    struct buffer text = {0};
    append_report_summary(&text, &outcome);
    print_buffer(stderr, &text);
    gen_outcome_deinit(&outcome);
    return error;
}

const struct command report_command = {
    .name = "report",
    .summary = "Draw a recording or a profile as a web page",
    .usage = "[FLAGS] RECORDING... | PROFILE",
    .description =
        "The page is one file that works offline. It has a flame graph, a table of functions, "
        "each function's contexts side by side, and the pre-inliner's choices. Recordings and "
        "counts files also give the whole call tree, and what became of each sample. With "
        "--binary the page holds the source of the sampled functions, so share it as you would "
        "that.",
    .example = "csprof report perf.data --binary=app -o report.html\n"
               "csprof report today.prof --base=last-week.prof -o change.html",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
