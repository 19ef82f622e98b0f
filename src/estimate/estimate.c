#include "estimate/estimate.h"

#include "estimate/model.h"
#include "estimate/spread.h"

static struct error *copy_contexts(const struct counts *hits, struct counts *out)
{
    out->shape.has_contexts = hits->shape.has_contexts;
    out->saturated = hits->saturated;
    for (uint32_t context = 1, copy; context <= hits->contexts.count; context++) {
        struct context_link link = counts_link(hits, context);
        TRY(counts_extend_context(out, (uint32_t)link.parent, link.last, &copy));
    }
    return NULL;
}

static struct error *run_passes(struct graph *graph, struct visits *visits,
                                const struct counts *hits, unsigned threads, struct counts *out)
{
    TRY(graph_build(graph, hits, threads));
    TRY(visits_collect(visits, graph, hits));
    TRY(model_estimate(graph, visits));
    TRY(copy_contexts(hits, out));
    return spread_counts(graph, visits, out);
}

struct error *estimate_counts(struct binary *binary, const struct counts *hits, unsigned threads,
                              struct counts *out)
{
    struct graph graph = {.binary = binary};
    struct visits visits = {0};
    struct error *error = run_passes(&graph, &visits, hits, threads, out);
    visits_deinit(&visits);
    graph_deinit(&graph);
    return error;
}
