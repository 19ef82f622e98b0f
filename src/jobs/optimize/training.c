// Recording the user's command, for as long as a steady profile needs.
#include "jobs/optimize/job.h"
#include "jobs/record.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

// Nobody waits on a training run's answers, so the recorder may hold it up.
static const double BUDGET_PERCENT = 30;
static const double LEAST_SECONDS = 3, MOST_EXTRA_SECONDS = 30;

// The recorder takes over its process's signals and children, so it gets a process of its own. This
// is shared with that.
struct recording_task {
    struct record_request request;
    struct record_outcome outcome;
    bool is_done;
    char failure[1024];
};

static void record_in_child(void *context)
{
    struct recording_task *task = context;
    struct warnings unheard = WARNINGS_INIT;
    task->request.options.warnings = &unheard;
    struct error *error = record_run(&task->request, &task->outcome);
    snprintf(task->failure, sizeof task->failure, "%s", error ? error->message : "");
    task->is_done = true;
}

// Whole runs only: a part of one would give its first phases too much weight.
static struct error *run_task(struct optimize_job *job, const struct trial *trial, const char *what,
                              const char *command, double runs, struct recording_task *task,
                              struct recorded_runs *out)
{
    static const char loop[] =
        "n=$2; while [ $n -gt 0 ]; do /bin/sh -c \"$1\" >\"$3\" 2>&1 || exit; n=$((n - 1)); done";
    const char *folder;
    TRY(folder_make_unique(job->workspace, job->arena, &folder));
    const char *path = arena_printf(job->arena, "%s/perf.data", folder);
    const char *words[] = {"/bin/sh",   "-c",    loop,
                           "sh",        command, arena_printf(job->arena, "%.0f", runs),
                           job->output, NULL};
    TRY_ALLOC(path && words[5]);
    task->request.options =
        (struct record_options){(char *const *)words, .output = path, .budget = BUDGET_PERCENT};
    struct shell_command run = {command, .body = record_in_child, .context = task};
    if (trial->recipe.parts) // A build that is wrong may never end.
        run.time_limit = 60 + 20 * runs * job->train_seconds;
    struct shell_outcome outcome;
    TRY(shell_run(&job->shell, &run, &outcome));
    job->result->training_seconds += outcome.seconds;
    if (*task->failure)
        return error_new(ERROR_IO, "cannot record %s: %s", what, task->failure);
    if (task->is_done && !outcome.timed_out)
        outcome.status = task->outcome.wait_status;
    if (outcome.status)
        return command_failed(job, trial, what, outcome, job->output);
    const struct record_summary *summary = &task->outcome.summary;
    *out = (struct recorded_runs){summary->samples ? path : NULL, outcome.seconds,
                                  summary->seconds_short};
    return NULL;
}

struct error *record_runs(struct optimize_job *job, const struct trial *trial, const char *what,
                          const char *command, double runs, struct recorded_runs *out)
{
    struct recording_task *task =
        mmap(NULL, sizeof *task, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TRY_ALLOC(task != MAP_FAILED);
    struct error *error = run_task(job, trial, what, command, runs, task, out);
    munmap(task, sizeof *task);
    return error;
}

static struct error *add_recording(struct optimize_job *job, struct trial *trial, double runs,
                                   struct recorded_runs *out)
{
    optimize_say(job, "  training %.0f time%s", runs, runs > 1 ? "s" : "");
    TRY(record_runs(job, trial, "the training", job->options.train, runs, out));
    TRY_ALLOC(!out->path || VEC_PUSH(&trial->recordings, (struct gen_input){.path = out->path}));
    return NULL;
}

struct error *train(struct optimize_job *job, struct trial *trial)
{
    if (trial->recordings.count)
        return NULL;
    TRY(complete_tree(job));
    TRY(products_put_in_tree(job, trial));
    // Whoever allows little time for timing has no more for this.
    double most = fmin(MOST_EXTRA_SECONDS, job->options.timing_seconds / 4);
    double least = fmin(LEAST_SECONDS, most), runs = ceil(least / job->train_seconds);
    struct recorded_runs first = {0}, second;
    TRY(add_recording(job, trial, runs, &first));
    if (first.seconds_short > MOST_EXTRA_SECONDS)
        warnings_add(job->options.warnings, "the training gave too few samples for a steady "
                                            "profile; let it keep the program busy for longer");
    double lacking =
        fmax(first.seconds_short, first.seconds < least / 2 ? least - first.seconds : 0);
    if (lacking > 0)
        TRY(add_recording(job, trial, ceil(fmin(lacking, most) * runs / first.seconds), &second));
    return trial->recordings.count ? NULL
                                   : error_new(ERROR_BAD_DATA, "the training gave no samples");
}
