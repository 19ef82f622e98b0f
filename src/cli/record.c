#include "jobs/record.h"
#include "cli/command.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>

#define FLAG_SETTINGS struct record_request

static const struct record_request defaults = {.options = RECORD_DEFAULTS};

static const struct choice modes[] = {
    {"auto", RECORD_AUTO, "The best that this machine and this program allow"},
    {"hardware", RECORD_HARDWARE, "The CPU's branch records (LBR, BRS, BRBE), through perf"},
    {"software", RECORD_SOFTWARE,
     "Without perf: bursts of branches on x86-64, plain samples on AArch64"},
    {"preload", RECORD_PRELOAD, "As software, but by a preloaded library, which needs no ptrace"},
    {"plain", RECORD_PLAIN, "Samples without branches, through perf"},
    {0},
};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(options.output), .value_name = "FILE", .common = true,
     .help = "Where to write the recording"},
    {"mode", FLAG_CHOICE_INTO(options.mode, modes), .common = true, .help = "How to record"},
    {"delay", FLAG_INTO(options.delay), .value_name = "SECONDS", .common = true,
     .help = "Start recording after this time"},
    {"duration", FLAG_INTO(options.duration), FLAG_GIVEN(duration_given), .value_name = "SECONDS",
     .common = true, .help = "Complete the file after this time, and let the program run on"},
    {"until-enough", FLAG_INTO(options.until_enough), .common = true,
     .help = "Complete the file as soon as it has enough samples, and let the program run on"},
    {"budget", FLAG_INTO(options.budget), .value_name = "PERCENT", .common = true,
     .help = "The share of its time that the program may lose; more gives more samples"},
    {"pid", "p", FLAG_INTO(options.pid), FLAG_GIVEN(pid_given), .value_name = "PID", .common = true,
     .help = "Attach to a running process, until it ends, --duration is over, or Ctrl-C"},
    {0},
};

static void print_plan(const struct record_plan *plan)
{
    if (plan->mode == RECORD_SOFTWARE)
        fprintf(stderr, "csprof: recording %sin software mode",
                plan->has_branches ? "" : "plain samples ");
    else if (plan->mode == RECORD_HARDWARE)
        fprintf(stderr, "csprof: recording in hardware mode (perf record -b -e %s)", plan->event);
    else
        fprintf(stderr, "csprof: recording plain samples, without branches (perf record -e %s)",
                plan->event);
    fprintf(stderr, "%s%s\n", plan->reason ? ": " : "", plan->reason ? plan->reason : "");
    if (plan->why_agent)
        fprintf(stderr, "csprof: preloading the agent, as %s\n", plan->why_agent);
}

static void print_summary(const struct record_options *options,
                          const struct record_summary *summary)
{
    print_warnings(options->warnings);
    if (!summary || !summary->samples)
        return;
    fprintf(stderr, "csprof: wrote %s: %" PRIu64 " samples", options->output, summary->samples);
    if (summary->branches)
        fprintf(stderr, " with %" PRIu64 " branches, for %.1f%% of the CPU time", summary->branches,
                100 * summary->cost);
    if (summary->seconds_short > 0)
        fprintf(stderr,
                "\ncsprof: that is not enough for a steady profile; record about %.0f "
                "more second%s of this work, or raise --budget\n",
                ceil(summary->seconds_short), summary->seconds_short > 1 ? "s" : "");
    else
        fputs("\ncsprof: that is enough for a steady profile\n", stderr);
}

static struct error *run(struct invocation *invocation)
{
    struct record_request *request = invocation->settings;
    request->options.command = (char *const *)invocation->arguments.items;
    request->options.warnings = &invocation->warnings;
    request->keep_signals_blocked = true;
    request->on_plan = print_plan;
    request->on_recorded = print_summary;
    struct record_outcome outcome;
    TRY(record_run(request, &outcome));
    int status = outcome.wait_status;
    invocation->ending_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    invocation->exit_status = WIFSIGNALED(status) ? 0 : WEXITSTATUS(status);
    if (request->options.pid && !outcome.summary.samples)
        invocation->exit_status = 1;
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .summary = "Run a program and record its branches and call stacks",
    .usage = "[FLAGS] -- PROGRAM [ARGUMENT...]",
    .description =
        "Uses the CPU's branch sampling where there is any, and otherwise samples in software, "
        "which needs no root, no perf and no frame pointers. Threads and child processes are "
        "recorded too. The output is an ordinary perf.data, for csprof gen.\n\n"
        "The program keeps its input, output and signals, and csprof ends with its exit status.",
    .example = "csprof record -o perf.data -- ./app input.txt\n"
               "csprof record --delay=30 --duration=60 -- ./server\n"
               "csprof record -p 1234 --duration=10",
    COMMAND_FLAGS(flags, defaults),
    .runs_program = true,
    .run = run,
};
