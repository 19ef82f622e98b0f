// Recording through the agent alone.
#include "record/preload.h"
#include "record/source.h"

// A burst is cheaper here than in the tracer, as no thread has to wait for another process.
static const double BURST_TIME_PER_OWN_SECOND = 3e8;

struct agent_source {
    struct sample_source source;
    struct warnings *warnings;
    struct preload *preload;
    struct perf_writer writer;
};

static struct error *attach(struct sample_source *source, pid_t pid)
{
    (void)pid; // The environment does it.
    return perf_writer_begin(&((struct agent_source *)source)->writer);
}

static struct error *open_window(struct sample_source *source)
{
    preload_open_window(((struct agent_source *)source)->preload);
    return NULL;
}

static struct error *poll_ring(struct sample_source *source, struct source_state *state)
{
    struct agent_source *a = (struct agent_source *)source;
    state->active = preload_is_in_use(a->preload);
    return preload_drain(a->preload, &a->writer);
}

static double shortfall(struct sample_source *source)
{
    return sufficiency_factor(&((struct agent_source *)source)->writer.sufficiency);
}

static struct error *close_window(struct sample_source *source, struct record_summary *summary)
{
    struct agent_source *a = (struct agent_source *)source;
    struct preload_totals totals;
    TRY(preload_close_window(a->preload, &a->writer, a->warnings, &totals));
    summary->samples = a->writer.samples;
    summary->branches = a->writer.branches;
    summary->cost = totals.seen > 0 ? totals.cost / totals.seen : 0;
    return perf_writer_end(&a->writer);
}

static void destroy(struct sample_source *source)
{
    struct agent_source *a = (struct agent_source *)source;
    preload_destroy(a->preload);
    perf_writer_deinit(&a->writer);
    free(a);
}

struct error *agent_source_create(struct output *output, const struct record_options *options,
                                  struct sample_source **out)
{
    struct agent_source *a = calloc(1, sizeof *a);
    TRY_ALLOC(a);
    double budget = options->budget / 100;
    struct preload_settings settings = {false, budget, budget * BURST_TIME_PER_OWN_SECOND};
    struct error *error = preload_create(settings, &a->preload);
    if (error) {
        free(a);
        return error;
    }
    a->source = (struct sample_source){attach,
                                       open_window,
                                       poll_ring,
                                       shortfall,
                                       close_window,
                                       destroy,
                                       preload_environment(a->preload)};
    a->warnings = options->warnings;
    a->writer.output = output;
    *out = &a->source;
    return NULL;
}
