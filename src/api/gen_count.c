// The first half of the main job: from recordings to counts.
#include "api/gen_job.h"

struct reading {
    struct gen_job *job;
    const char *path;
};

static struct error *begin(void *context, const struct trace_shape *shape)
{
    const struct reading *reading = context;
    if (shape->has_branches && shape->branch_filter != BRANCHES_ALL)
        return error_new(ERROR_BAD_DATA,
                         "%s: %s, so its branch stacks give no ranges; record all taken branches, "
                         "with perf record -b --call-graph fp",
                         reading->path,
                         shape->branch_filter == BRANCHES_CALL_STACK
                             ? "it was recorded in call-stack mode (--call-graph lbr)"
                             : "it holds only some kinds of branches (as with -j any_call)");
    struct error *error = counter_begin(reading->job->targets.counter, shape);
    return error ? error_prefix(error, "%s: ", reading->path) : NULL;
}

static struct error *bind(void *context, const struct mapping *mapping, struct binding *out)
{
    struct gen_job *job = ((struct reading *)context)->job;
    TRY(targets_bind(&job->targets, mapping, out));
    if (out->wanted && job->options.on_mapping)
        job->options.on_mapping(mapping);
    return NULL;
}

static struct error *consume(void *context, unsigned worker, const struct sample *samples,
                             size_t count)
{
    return counter_consume(((struct reading *)context)->job->targets.counter, worker, samples,
                           count);
}

static struct error *add_summary(struct gen_job *job, const struct trace_summary *summary)
{
    struct gen_report *report = job->report;
    report->samples = saturating_add(report->samples, summary->samples);
    for (size_t i = 0; i < TRACE_DROP_COUNT; i++)
        report->dropped[i] = saturating_add(report->dropped[i], summary->dropped[i]);
    for (size_t i = 0; i < summary->file_count; i++) {
        const struct mapped_file *file = &summary->files[i];
        const struct name *path = names_intern(&job->file_names, file->path, strlen(file->path));
        TRY_ALLOC(path && VEC_RESIZE(&job->files, job->file_names.by_id.count));
        struct file_samples *sum = &job->files.items[path->id];
        *sum = (struct file_samples){path, saturating_add(sum->samples, file->samples)};
    }
    return NULL;
}

static struct error *count_recording(struct gen_job *job, struct gen_input input)
{
    struct trace_options options = job->options.trace;
    options.format = input.format;
    struct reading reading = {job, input.path};
    struct trace_consumer consumer = {&reading, begin, bind, consume};
    struct trace_summary summary = {0};
    struct error *error = trace_read(input.path, &options, &consumer, &summary);
    if (!error)
        error = add_summary(job, &summary);
    trace_summary_deinit(&summary);
    return error;
}

struct error *gen_count_recordings(struct gen_job *job)
{
    for (size_t i = 0; i < job->options.input_count; i++)
        TRY(count_recording(job, job->options.inputs[i]));
    gen_report_phase(job->report, "read and unwind");
    TRY(counter_finish(job->targets.counter));
    gen_report_phase(job->report, "join counts");
    job->report->has_account = true;
    return NULL;
}
