#include "jobs/report.h"
#include "cli/command.h"

#define FLAG_SETTINGS struct report_options

static const struct report_options defaults = {.output = "report.html"};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(output), .value_name = "FILE", .common = true,
     .help = "Where to write; - is standard output"},
    {"base", FLAG_INTO(base), .value_name = "OLD", .common = true,
     .help = "Show what changed since this profile"},
    {"binary", FLAG_INTO(binary), .value_name = "FILE", .common = true,
     .help = "The profiled program, to show its source with the counts"},
    {"source-dir", FLAG_INTO(source_directory), .value_name = "DIR", .common = true,
     .help = "Where the source is, if it has moved since the build"},
    {"debug-binary", FLAG_INTO(debug_binary), .value_name = "FILE",
     .help = "The program's separate debug information", .default_text = "look for it"},
    THREADS_FLAG(threads),
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct report_options *options = invocation->settings;
    if (invocation->arguments.count != 1)
        return error_new(ERROR_USAGE,
                         "report takes one profile, as in 'csprof report app.prof -o report.html'");
    options->profile = invocation->arguments.items[0];
    return write_report(options, &invocation->warnings);
}

const struct command report_command = {
    .name = "report",
    .summary = "Draw a profile as a web page",
    .usage = "[FLAGS] PROFILE",
    .description = "The page is one file that works offline. It has a flame graph, a table of "
                   "functions, and each function's contexts side by side. With --binary it holds "
                   "the source of the sampled functions, so share it as you would that.",
    .example = "csprof report app.prof --binary=app -o report.html\n"
               "csprof report today.prof --base=last-week.prof -o change.html",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
