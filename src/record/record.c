#include "record/record.h"

#include "base/clock.h"
#include "record/child.h"
#include "record/plan.h"
#include "record/tracer/tracer.h"

#include <math.h>
#include <sys/stat.h>

static const double POLL_SECONDS = 0.01, JUDGING_SECONDS = 0.1;

struct recorder {
    const struct record_options *options;
    struct record_plan plan;
    struct output output;
    bool output_is_open;
    struct sample_source *source;
    struct child child;
    double judged_at;               // When the samples were last looked over.
    struct error *hardware_failure; // The plan's reason, if it is the second one.
};

static struct error *open_output(struct recorder *r)
{
    const char *path = r->options->output;
    struct stat file;
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout") ||
        (!stat(path, &file) && !S_ISREG(file.st_mode)))
        return error_new(ERROR_USAGE, "%s: a recording needs an ordinary file; name one with -o",
                         path);
    TRY(output_open(&r->output, path));
    r->output_is_open = true;
    return NULL;
}

static struct error *close_output(struct recorder *r, struct error *outcome)
{
    r->output_is_open = false;
    return output_close(&r->output, outcome);
}

static void discard_output(struct recorder *r)
{
    if (r->output_is_open)
        error_free(close_output(r, error_no_memory())); // Any error discards it.
}

static void end_source(struct recorder *r)
{
    if (r->source)
        r->source->destroy(r->source);
    r->source = NULL;
}

static struct error *create_source(struct recorder *r)
{
    if (r->plan.mode != RECORD_SOFTWARE)
        return perf_source_create(&r->output, r->options, &r->plan, &r->source);
    if (r->plan.traces)
        return tracer_create(&r->output, r->options, r->plan.agent_stands_by, &r->child,
                             &r->source);
    return agent_source_create(&r->output, r->options, &r->source);
}

static struct error *follow_plan(struct recorder *r)
{
    const struct record_options *options = r->options;
    TRY(open_output(r));
    TRY(create_source(r));
    if (!options->pid)
        TRY(child_fork(&r->child, options->command, r->source->environment));
    return r->source->attach(r->source, options->pid ? options->pid : r->child.pid);
}

static struct error *prepare(struct recorder *r)
{
    TRY(plan_recording(r->options, &r->plan));
    struct error *error = follow_plan(r);
    if (!error || r->options->mode != RECORD_AUTO || r->plan.mode != RECORD_HARDWARE)
        return error;
    r->hardware_failure = error;
    end_source(r);
    discard_output(r);
    child_cancel(&r->child);
    TRY(plan_without_hardware(r->options, error->message, &r->plan));
    return follow_plan(r);
}

struct error *recorder_start(const struct record_options *options, struct recorder **out,
                             struct record_plan *plan)
{
    struct recorder *r = calloc(1, sizeof *r);
    TRY_ALLOC(r);
    r->options = options;
    child_init(&r->child);
    struct error *error = prepare(r);
    if (error) {
        recorder_finish(r);
        return error;
    }
    *plan = r->plan;
    *out = r;
    return NULL;
}

static bool has_enough(struct recorder *r)
{
    if (!r->options->until_enough || seconds_now() < r->judged_at + JUDGING_SECONDS)
        return false;
    r->judged_at = seconds_now();
    double shortfall = r->source->shortfall(r->source);
    return shortfall > 0 && shortfall <= 1;
}

// Polls until `deadline`. `*ended` is set if there is no more to record.
static struct error *watch(struct recorder *r, double deadline, bool *ended)
{
    // A window outlasts a server that puts itself in the background.
    bool follow_all = r->options->pid || r->options->duration > 0 || r->options->until_enough;
    for (double due = 0; !*ended && seconds_now() < deadline;) {
        child_wait(&r->child, (uint64_t)(1e9 * fmax(fmin(due, deadline) - seconds_now(), 0)));
        struct source_state state = {.due = seconds_now() + POLL_SECONDS};
        TRY(r->source->poll(r->source, &state));
        due = state.due;
        *ended = r->child.interrupted || !(r->child.running || (follow_all && state.active)) ||
                 has_enough(r);
    }
    return NULL;
}

static struct error *record_window(struct recorder *r, struct record_summary *summary)
{
    const struct record_options *options = r->options;
    bool ended = false;
    if (options->delay == 0)
        TRY(r->source->open_window(r->source));
    if (!options->pid)
        TRY(child_release(&r->child, options->command[0]));
    if (options->delay > 0) {
        TRY(watch(r, seconds_now() + options->delay, &ended));
        if (ended)
            warnings_add(options->warnings, "the program ended before --delay did; shorten it");
        else
            TRY(r->source->open_window(r->source));
    }
    double start = seconds_now();
    TRY(watch(r, options->duration > 0 ? start + options->duration : INFINITY, &ended));
    double seconds = seconds_now() - start;
    TRY(r->source->close_window(r->source, summary));
    summary->seconds_short = seconds * fmax(r->source->shortfall(r->source) - 1, 0);
    return NULL;
}

struct error *recorder_collect(struct recorder *r, struct record_summary *out)
{
    *out = (struct record_summary){0};
    struct error *error = record_window(r, out);
    end_source(r);
    if (error || out->samples)
        return close_output(r, error);
    discard_output(r);
    warnings_add(r->options->warnings,
                 "%s was not written, as there are no samples; a profile needs a program that "
                 "computes for some seconds",
                 r->options->output);
    return NULL;
}

int recorder_finish(struct recorder *r)
{
    end_source(r);
    discard_output(r);
    child_deinit(&r->child);
    int status = r->child.status;
    error_free(r->hardware_failure);
    free(r);
    return status;
}
