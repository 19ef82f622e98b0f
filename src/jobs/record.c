#include "jobs/record.h"

#include <math.h>
#include <signal.h>

static const double LEAST_BUDGET = 0.01, MOST_BUDGET = 100;

static struct error *check_request(const struct record_request *request)
{
    if (request->pid_given == (request->options.command && request->options.command[0]))
        return error_new(ERROR_USAGE,
                         "give either a program or --pid, as in: csprof record -- ./app");
    if (request->pid_given && request->options.pid <= 0)
        return error_new(ERROR_USAGE, "--pid must be a process id, above 0");
    if (!isfinite(request->options.delay) || request->options.delay < 0)
        return error_new(ERROR_USAGE, "--delay must be a number of seconds, 0 or more");
    if (request->duration_given &&
        !(isfinite(request->options.duration) && request->options.duration > 0))
        return error_new(ERROR_USAGE, "--duration must be a number of seconds, above 0");
    if (!(request->options.budget >= LEAST_BUDGET && request->options.budget <= MOST_BUDGET))
        return error_new(ERROR_USAGE, "--budget must be a percentage from %g to %g", LEAST_BUDGET,
                         MOST_BUDGET);
    return NULL;
}

static struct error *record(const struct record_request *request, struct record_outcome *out)
{
    struct recorder *recorder;
    TRY(recorder_start(&request->options, &recorder, &out->plan));
    if (request->on_plan)
        request->on_plan(&out->plan);
    struct error *error = recorder_collect(recorder, &out->summary);
    if (request->on_recorded)
        request->on_recorded(&request->options, error ? NULL : &out->summary);
    out->wait_status = recorder_finish(recorder);
    out->plan.reason = NULL;
    return error;
}

struct error *record_run(const struct record_request *request, struct record_outcome *out)
{
    *out = (struct record_outcome){0};
    TRY(check_request(request));
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    struct error *error = record(request, out);
    // The next program that the caller runs would inherit the recorder's mask.
    if (!request->keep_signals_blocked)
        pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    return error;
}
