#include "record/record.h"
#include "cli/command.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct record_settings {
    struct record_options options;
    bool pid_given, duration_given;
};
#define FLAG_SETTINGS struct record_settings

static const struct record_settings defaults = {.options.output = "perf.data"};

static const struct choice modes[] = {
    {"auto", RECORD_AUTO, "The best that this machine and this program allow"},
    {"hardware", RECORD_HARDWARE, "The CPU's branch records (LBR, BRS, BRBE), through perf"},
    {"software", RECORD_SOFTWARE, "Bursts of branches, on any x86-64 machine and without perf"},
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
    {"pid", "p", FLAG_INTO(options.pid), FLAG_GIVEN(pid_given), .value_name = "PID", .common = true,
     .help = "Attach to a running process, until it ends, --duration is over, or Ctrl-C"},
    {0},
};

static struct error *check_usage(const struct record_settings *settings, size_t words)
{
    if (settings->pid_given == (words > 0))
        return error_new(ERROR_USAGE,
                         "give either a program or --pid, as in: csprof record -- ./app");
    if (settings->pid_given && settings->options.pid <= 0)
        return error_new(ERROR_USAGE, "--pid must be a process id, above 0");
    if (!isfinite(settings->options.delay) || settings->options.delay < 0)
        return error_new(ERROR_USAGE, "--delay must be a number of seconds, 0 or more");
    if (settings->duration_given &&
        !(isfinite(settings->options.duration) && settings->options.duration > 0))
        return error_new(ERROR_USAGE, "--duration must be a number of seconds, above 0");
    return NULL;
}

static void print_plan(const struct record_plan *plan)
{
    if (plan->mode == RECORD_SOFTWARE)
        fputs("csprof: recording in software mode", stderr);
    else if (plan->mode == RECORD_HARDWARE)
        fprintf(stderr, "csprof: recording in hardware mode (perf record -b -e %s)", plan->event);
    else
        fprintf(stderr, "csprof: recording plain samples, without branches (perf record -e %s)",
                plan->event);
    fprintf(stderr, "%s%s\n", plan->reason ? ": " : "", plan->reason ? plan->reason : "");
}

static void print_summary(const char *output, const struct record_summary *summary)
{
    fprintf(stderr, "csprof: wrote %s: %" PRIu64 " samples", output, summary->samples);
    if (summary->branches)
        fprintf(stderr, " with %" PRIu64 " branches, for %.1f%% of the CPU time", summary->branches,
                100 * summary->cost);
    fputc('\n', stderr);
}

// A shell or a supervisor should see the program's own end, but not a core dump of ours.
static void die_by(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, number);
    sigprocmask(SIG_SETMASK, &others, NULL);
}

static struct error *run(struct invocation *invocation)
{
    struct record_settings *settings = invocation->settings;
    TRY(check_usage(settings, invocation->arguments.count));
    settings->options.command = (char *const *)invocation->arguments.items;
    settings->options.warnings = &invocation->warnings;
    struct recorder *recorder;
    struct record_plan plan;
    TRY(recorder_start(&settings->options, &recorder, &plan));
    print_plan(&plan);
    struct record_summary summary;
    struct error *error = recorder_collect(recorder, &summary);
    print_warnings(&invocation->warnings);
    if (!error && summary.samples)
        print_summary(settings->options.output, &summary);
    int status = recorder_finish(recorder);
    TRY(error);
    if (WIFSIGNALED(status))
        die_by(WTERMSIG(status));
    invocation->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (settings->options.pid && !summary.samples)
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
