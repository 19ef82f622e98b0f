// The first half of the main job: from recordings to counts.
#include "base/file_kind.h"
#include "base/input.h"
#include "jobs/gen/job.h"
#include "unwind/stack_dumps.h"

#include <sys/stat.h>

struct reading {
    struct gen_job *job;
    const char *path;
    uint64_t bytes_before, bytes_in_all; // Of all the recordings; 0 in all if that is unknown.
    struct stack_dumps *dumps;
    bool walks_dumps;
};

static void tell_progress(void *context, uint64_t bytes_done, uint64_t total)
{
    const struct reading *reading = context;
    const struct trace_options *options = &reading->job->options.trace;
    if (reading->bytes_in_all && total)
        options->progress(options->progress_context, reading->bytes_before + bytes_done,
                          reading->bytes_in_all);
    else
        options->progress(options->progress_context, bytes_done, total);
}

static struct error *begin(void *context, const struct trace_shape *shape)
{
    struct reading *reading = context;
    if (shape->has_branches && shape->branch_filter != BRANCHES_ALL)
        return error_new(ERROR_BAD_DATA,
                         "%s: %s, so its branch stacks give no ranges; record all taken branches, "
                         "with perf record -b --call-graph fp",
                         reading->path,
                         shape->branch_filter == BRANCHES_CALL_STACK
                             ? "it was recorded in call-stack mode (--call-graph lbr)"
                             : "it holds only some kinds of branches (as with -j any_call)");
    struct trace_shape walked = *shape;
    walked.has_stacks |= reading->walks_dumps = shape->has_stack_dumps;
    struct error *error = counter_begin(reading->job->targets.counter, &walked);
    return error ? error_prefix(error, "%s: ", reading->path) : NULL;
}

static struct error *bind(void *context, const struct mapping *mapping, struct binding *out)
{
    const struct reading *reading = context;
    struct gen_job *job = reading->job;
    if (job->options.on_mapping)
        job->options.on_mapping(mapping);
    TRY(targets_bind(&job->targets, mapping, out));
    if (!out->wanted)
        return NULL;
    return stack_dumps_locate(reading->dumps, out->target,
                              job->targets.all.items[out->target]->path);
}

static struct error *consume(void *context, unsigned worker, const struct sample *samples,
                             size_t count)
{
    const struct reading *reading = context;
    if (reading->walks_dumps)
        TRY(stack_dumps_walk(reading->dumps, worker, &samples, count));
    return counter_consume(reading->job->targets.counter, worker, samples, count);
}

// No hardware gives branches with the samples of a clock. Text does not name its event.
static bool may_have_bursts(const struct trace_summary *summary)
{
    bool by_clock = !summary->event_count;
    for (size_t i = 0; i < summary->event_count; i++)
        by_clock |= summary->events[i].chosen && strstr(summary->events[i].name, "-clock");
    return by_clock && summary->shape.has_branches;
}

bool gen_may_have_bursts(const struct gen_job *job)
{
    return job->may_have_bursts;
}

static struct error *add_summary(struct gen_job *job, const struct trace_summary *summary)
{
    struct account unread = {
        .unread = {[UNREAD_MALFORMED] = summary->dropped[TRACE_DROP_MALFORMED],
                   [UNREAD_OTHER_EVENT] = summary->dropped[TRACE_DROP_OTHER_EVENT],
                   [UNREAD_OTHER_PROCESS] = summary->dropped[TRACE_DROP_OTHER_PROCESS]},
        .doubts[DOUBT_LOST_RECORDS] = summary->lost};
    account_add(&job->unread, unread);
    accumulate(&job->samples, summary->samples);
    job->may_have_bursts |= may_have_bursts(summary);
    for (size_t i = 0; i < summary->file_count; i++) {
        const struct mapped_file *file = &summary->files[i];
        const struct name *path = names_intern(&job->file_names, file->path, strlen(file->path));
        TRY_ALLOC(path && VEC_RESIZE(&job->files, job->file_names.by_id.count));
        struct file_samples *sum = &job->files.items[path->id];
        *sum = (struct file_samples){path, saturating_add(sum->samples, file->samples)};
    }
    return NULL;
}

static struct error *count_recording(struct reading *reading, struct gen_input input)
{
    struct gen_job *job = reading->job;
    struct trace_options options = job->options.trace;
    options.format = input.format;
    options.progress = options.progress ? tell_progress : NULL;
    options.progress_context = reading;
    reading->path = input.path;
    TRY_ALLOC(reading->dumps = stack_dumps_create(options.threads));
    struct trace_consumer consumer = {reading, begin, bind, consume};
    struct trace_summary summary = {0};
    struct error *error = trace_read(input.path, &options, &consumer, &summary);
    if (!error)
        error = add_summary(job, &summary);
    account_add(&job->unread, stack_dumps_account(reading->dumps));
    stack_dumps_destroy(reading->dumps);
    trace_summary_deinit(&summary);
    return error;
}

static uint64_t file_size(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

// A file that cannot be looked into is an error: taken for the other kind, it would be passed over.
static struct error *holds_counts(struct gen_input input, bool *out)
{
    *out = false;
    if (input.format != TRACE_DETECT || !strcmp(input.path, "-") || !file_size(input.path))
        return NULL;
    struct input file;
    TRY(input_open(&file, input.path));
    *out = file_kind_of(file.bytes) == FILE_COUNTS;
    input_close(&file);
    return NULL;
}

static struct error *count_recordings(struct gen_job *job)
{
    const struct gen_input *inputs = job->options.inputs;
    size_t count = job->options.input_count;
    struct reading reading = {.job = job};
    for (size_t i = 0; i < count; i++)
        reading.bytes_in_all += file_size(inputs[i].path);
    for (size_t i = 0; i < count; i++) {
        bool is_counts;
        TRY(holds_counts(inputs[i], &is_counts));
        if (!is_counts)
            TRY(count_recording(&reading, inputs[i]));
        reading.bytes_before += file_size(inputs[i].path);
    }
    return NULL;
}

struct error *gen_count_inputs(struct gen_job *job)
{
    const struct gen_input *inputs = job->options.inputs;
    TRY(count_recordings(job));
    gen_outcome_phase(job->outcome, "read and unwind");
    TRY(counter_finish(job->targets.counter));
    for (size_t i = 0; i < job->targets.all.count; i++)
        account_add(&job->targets.all.items[i]->sum.account, job->unread);
    for (size_t i = 0; i < job->options.input_count; i++) {
        bool is_counts;
        TRY(holds_counts(inputs[i], &is_counts));
        if (is_counts)
            TRY(gen_join_counts(job, inputs[i].path));
    }
    gen_outcome_phase(job->outcome, "join counts");
    job->outcome->has_account = true;
    return NULL;
}
