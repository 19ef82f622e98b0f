// Reads a recording with a consumer that touches all that it is given, and checks the account.
#pragma once

#include "fuzz.h"

#include "base/numbers.h"
#include "trace/trace.h"

struct seen {
    uint64_t samples;
    volatile uint64_t sum;
};

static struct error *begin(void *context, const struct trace_shape *shape)
{
    struct seen *seen = context;
    seen->sum += shape->has_stacks;
    return NULL;
}

static struct error *bind_some(void *context, const struct mapping *mapping, struct binding *out)
{
    struct seen *seen = context;
    for (size_t i = 0; i < mapping->build_id.size; i++)
        seen->sum += mapping->build_id.data[i];
    out->wanted = strlen(mapping->path) % 3;
    return NULL;
}

static void touch(struct seen *seen, const struct sample *sample)
{
    for (uint32_t i = 0; i < sample->frame_count; i++)
        seen->sum += sample->frames[i];
    for (uint32_t i = 0; i < sample->branch_count; i++)
        seen->sum += sample->branches[i].from + sample->branches[i].flags;
    for (int i = 0; sample->user && i < __builtin_popcountll(sample->user->register_mask); i++)
        seen->sum += sample->user->registers[i];
    if (sample->user && sample->user->stack.size)
        seen->sum += sample->user->stack.data[sample->user->stack.size - 1];
    for (uint32_t i = 1; i < sample->window_count; i++)
        if (sample->windows[i - 1].start + sample->windows[i - 1].size > sample->windows[i].start)
            abort();
}

static struct error *consume(void *context, unsigned worker, const struct sample *samples,
                             size_t count)
{
    (void)worker;
    struct seen *seen = context;
    for (size_t i = 0; i < count; i++) {
        seen->samples = saturating_add(seen->samples, samples[i].repeat);
        touch(seen, &samples[i]);
    }
    return NULL;
}

static inline void fuzz_trace(const char *path, struct trace_options options)
{
    struct warnings warnings = WARNINGS_INIT;
    options.warnings = &warnings;
    struct seen seen = {0};
    struct trace_summary summary;
    struct error *error = trace_read(
        path, &options, &(struct trace_consumer){&seen, begin, bind_some, consume}, &summary);
    for (size_t reason = 0; reason < TRACE_DROP_COUNT; reason++)
        seen.samples = saturating_add(seen.samples, summary.dropped[reason]);
    if (!error && seen.samples != summary.samples)
        abort();
    error_free(error);
    trace_summary_deinit(&summary);
    warnings_deinit(&warnings);
}
