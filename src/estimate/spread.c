// One context has too few samples for an estimate of its own. So a block's count, which all
// contexts gave evidence for, is divided among them: up to half of it by the samples that each had
// in the block, and the rest by each one's share of the whole routine.
//
// A routine's shares follow its callers' counts, so that a context is entered as often as it is
// called. That also gives a context to a short function that no sample caught there.
#include "estimate/spread.h"

#include <math.h>

// A sample stands for this many instructions, so that rare blocks of a hot function keep a count.
#define SCALE 1000.0
#define LARGEST_COUNT 1e18
// Added to a number of samples, so that a small one has little say.
#define FEW_SAMPLES 6.0
#define WEIGHT_OF_OTHER_CONTEXTS 0.1 // For the targets of an indirect call.
#define WORTH_A_CONTEXT 0.3          // In samples.

// How many calls deep new contexts go below those that were sampled.
enum { UNSAMPLED_DEPTH = 3 };

enum stage { FIND_CONTEXTS, COUNT_ENTRIES, WRITE };

struct portion {
    double count; // What goes by the routine's shares.
    uint32_t block;
};

struct spreader {
    const struct graph *graph;
    struct visits *visits;
    struct counts *out;
    enum stage stage;
    double *per_sample;       // By block.
    struct portion *portions; // Within each routine, by descending size.
    struct visit *totals;     // By routine.
};

static uint64_t rounded(double count)
{
    return (uint64_t)(fmin(count, LARGEST_COUNT) + 0.5);
}

static double entries_of(const struct spreader *spreader, uint32_t routine)
{
    const struct graph *graph = spreader->graph;
    return SCALE * graph->blocks.items[graph->routines.items[routine].first_block].count;
}

// The visit that a call or a jump leads to, or NULL.
static struct visit *find_callee(const struct spreader *spreader, uint32_t context,
                                 const struct graph_instruction *step, uint32_t callee)
{
    if (step->instruction.kind == INSTRUCTION_CALL) {
        const struct context_map *contexts = &spreader->out->contexts;
        const struct context_map_entry *inner =
            context_map_find(contexts, (struct context_link){{.address = step->address}, context});
        if (!inner)
            return NULL;
        context = (uint32_t)(inner - contexts->items) + 1;
    }
    struct visit_map_entry *visit =
        visit_map_find(&spreader->visits->all, (struct visit_key){context, callee});
    return visit ? &visit->value : NULL;
}

static bool is_recursive(const struct counts *counts, uint32_t context, uint64_t call)
{
    for (; context != EMPTY_CONTEXT; context = (uint32_t)counts_link(counts, context).parent)
        if (counts_link(counts, context).last.address == call)
            return true;
    return false;
}

static struct error *add_callee(struct spreader *spreader, uint32_t context,
                                const struct graph_instruction *step, uint32_t callee)
{
    if (step->instruction.kind == INSTRUCTION_CALL) {
        if (is_recursive(spreader->out, context, step->address))
            return NULL;
        TRY(counts_extend_context(spreader->out, context, (struct frame){.address = step->address},
                                  &context));
    }
    TRY_ALLOC(visit_map_put(&spreader->visits->all, (struct visit_key){context, callee}));
    return NULL;
}

static struct error *give_call(struct spreader *spreader, uint32_t context,
                               const struct graph_instruction *step, uint32_t callee, double count)
{
    if (!rounded(count))
        return NULL;
    if (spreader->stage == WRITE) {
        uint64_t entry = spreader->graph->routines.items[callee].range->start;
        return counts_add(spreader->out,
                          (struct count_key){step->address, entry, context, COUNT_BRANCH},
                          rounded(count));
    }
    struct visit *visit = find_callee(spreader, context, step, callee);
    if (spreader->stage == COUNT_ENTRIES && visit)
        accumulate(&visit->entries, rounded(count));
    if (spreader->stage == COUNT_ENTRIES || visit)
        return NULL;
    double samples = (double)spreader->totals[callee].own + FEW_SAMPLES;
    bool worthwhile = count * samples >= WORTH_A_CONTEXT * entries_of(spreader, callee);
    return worthwhile ? add_callee(spreader, context, step, callee) : NULL;
}

static double target_weight(const struct spreader *spreader, uint32_t context,
                            const struct graph_instruction *step, const struct seen_call *call,
                            double share)
{
    const struct visit *visit = find_callee(spreader, context, step, call->key.callee);
    double seen_here = visit ? (double)visit->inclusive / (double)call->inclusive : 0;
    return call->count * (seen_here + WEIGHT_OF_OTHER_CONTEXTS * share);
}

// The targets that were seen under this context come before those seen elsewhere.
static struct error *give_indirect_calls(struct spreader *spreader, uint32_t context,
                                         uint32_t index, double count)
{
    const struct basic_block *block = &spreader->graph->blocks.items[index];
    const struct graph_instruction *step = graph_last_step(spreader->graph, block);
    const struct seen_call *calls = spreader->visits->calls.items;
    const uint32_t *bounds = &spreader->visits->first_call[index];
    double share = count / (SCALE * block->count), weights = 0, known = 0;
    for (uint32_t i = bounds[0]; i < bounds[1]; i++) {
        weights += target_weight(spreader, context, step, &calls[i], share);
        known += SCALE * calls[i].count * share;
    }
    for (uint32_t i = bounds[0]; i < bounds[1]; i++)
        TRY(give_call(spreader, context, step, calls[i].key.callee,
                      known * target_weight(spreader, context, step, &calls[i], share) / weights));
    return NULL;
}

static struct error *give_block(struct spreader *spreader, uint32_t context, uint32_t index,
                                double count)
{
    const struct graph *graph = spreader->graph;
    const struct basic_block *block = &graph->blocks.items[index];
    const struct graph_instruction *last = graph_last_step(graph, block);
    if (spreader->stage == WRITE) {
        uint64_t first = graph->steps.items[block->first_step].address;
        TRY(counts_add(spreader->out,
                       (struct count_key){first, last->address, context, COUNT_RANGE},
                       rounded(count)));
    }
    if (step_calls_indirectly(last))
        return give_indirect_calls(spreader, context, index, count);
    uint32_t callee = graph_entered_routine(graph, block);
    if (callee == NONE)
        return NULL;
    return give_call(spreader, context, last, callee, count * block->taken);
}

static struct error *give_visit(struct spreader *spreader, struct visit_map_entry visit)
{
    const struct routine *routine = &spreader->graph->routines.items[visit.key.routine];
    for (uint32_t i = routine->first_block; i < routine->end_block; i++) {
        struct portion portion = spreader->portions[i];
        double count = portion.count * visit.value.share;
        if (!rounded(count))
            break;
        TRY(give_block(spreader, visit.key.context, portion.block, count));
    }
    return NULL;
}

// What was sampled did run, so it gets a count of at least 1.
static struct error *give_all(struct spreader *spreader, enum stage stage)
{
    const struct visits *visits = spreader->visits;
    spreader->stage = stage;
    for (size_t i = 0, count = visits->all.count; i < count; i++)
        TRY(give_visit(spreader, visits->all.items[i]));
    for (size_t i = 0; i < visits->sightings.count; i++) {
        struct sighting_map_entry seen = visits->sightings.items[i];
        TRY(give_block(spreader, visits->all.items[seen.key.visit].key.context, seen.key.block,
                       fmax(spreader->per_sample[seen.key.block] * (double)seen.value, 1)));
    }
    return NULL;
}

// The entries that callers account for are theirs. The rest, such as recursive ones, go by samples.
static double share_of(const struct visit *visit, const struct visit *total, double entries)
{
    if (!total->inclusive)
        return (double)visit->entries / (double)MAX(total->entries, 1);
    double by_stacks = (double)visit->inclusive / (double)total->inclusive;
    double by_samples =
        ((double)visit->own + FEW_SAMPLES * by_stacks) / ((double)total->own + FEW_SAMPLES);
    entries = fmax(entries, (double)total->entries);
    return ((double)visit->entries + (entries - (double)total->entries) * by_samples) / entries;
}

static void set_shares(struct spreader *spreader)
{
    struct visit_map *all = &spreader->visits->all;
    memset(spreader->totals, 0, spreader->graph->routines.count * sizeof *spreader->totals);
    for (size_t i = 0; i < all->count; i++) {
        const struct visit *visit = &all->items[i].value;
        struct visit *total = &spreader->totals[all->items[i].key.routine];
        accumulate(&total->own, visit->own);
        accumulate(&total->inclusive, visit->inclusive);
        accumulate(&total->entries, visit->entries);
    }
    for (size_t i = 0; i < all->count; i++) {
        struct visit *visit = &all->items[i].value;
        uint32_t routine = all->items[i].key.routine;
        visit->share = share_of(visit, &spreader->totals[routine], entries_of(spreader, routine));
    }
}

static struct error *follow_calls(struct spreader *spreader)
{
    struct visit_map *all = &spreader->visits->all;
    TRY(give_all(spreader, FIND_CONTEXTS));
    for (size_t i = 0; i < all->count; i++)
        all->items[i].value.entries = 0;
    TRY(give_all(spreader, COUNT_ENTRIES));
    set_shares(spreader);
    return NULL;
}

// A routine that no context claims goes under the empty one, as do calls from outside.
static struct error *give_rest(struct spreader *spreader, uint32_t index)
{
    const struct routine *routine = &spreader->graph->routines.items[index];
    const struct visit *total = &spreader->totals[index];
    if (!total->inclusive && !total->entries)
        TRY(give_visit(spreader, (struct visit_map_entry){{EMPTY_CONTEXT, index}, {.share = 1}}));
    struct count_key call = {EXTERNAL_ADDRESS, routine->range->start, EMPTY_CONTEXT, COUNT_BRANCH};
    uint64_t count = rounded(SCALE * routine->outside_calls);
    return count ? counts_add(spreader->out, call, count) : NULL;
}

static int compare_portions(const void *left, const void *right)
{
    const struct portion *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->block, b->block);
}

static struct error *size_portions(struct spreader *spreader)
{
    const struct graph *graph = spreader->graph;
    const struct sighting_map *sightings = &spreader->visits->sightings;
    uint64_t *samples = calloc(graph->blocks.count + 1, sizeof *samples);
    TRY_ALLOC(samples);
    for (size_t i = 0; i < sightings->count; i++) {
        uint64_t *sum = &samples[sightings->items[i].key.block];
        accumulate(sum, sightings->items[i].value);
    }
    for (uint32_t i = 0; i < graph->blocks.count; i++) {
        const struct basic_block *block = &graph->blocks.items[i];
        double count = SCALE * block->count, seen = (double)samples[i];
        // A routine must be entered as often as it is called, so there the callers alone decide.
        if (i != graph->routines.items[block->routine].first_block)
            spreader->per_sample[i] = count / (2 * seen + FEW_SAMPLES);
        spreader->portions[i] = (struct portion){count - spreader->per_sample[i] * seen, i};
    }
    free(samples);
    for (size_t i = 0; i < graph->routines.count; i++) {
        const struct routine *routine = &graph->routines.items[i];
        sort_items(spreader->portions + routine->first_block,
                   routine->end_block - routine->first_block, sizeof(struct portion),
                   compare_portions);
    }
    return NULL;
}

static struct error *spread(struct spreader *spreader)
{
    TRY_ALLOC(spreader->per_sample && spreader->portions && spreader->totals);
    TRY(size_portions(spreader));
    set_shares(spreader);
    for (int depth = 0; spreader->out->shape.has_contexts && depth < UNSAMPLED_DEPTH; depth++)
        TRY(follow_calls(spreader));
    TRY(give_all(spreader, WRITE));
    for (uint32_t i = 0; i < spreader->graph->routines.count; i++)
        TRY(give_rest(spreader, i));
    return NULL;
}

struct error *spread_counts(const struct graph *graph, struct visits *visits, struct counts *out)
{
    size_t blocks = graph->blocks.count + 1;
    struct spreader spreader = {graph,
                                visits,
                                out,
                                .per_sample = calloc(blocks, sizeof(double)),
                                .portions = calloc(blocks, sizeof(struct portion)),
                                .totals = calloc(graph->routines.count + 1, sizeof(struct visit))};
    struct error *error = spread(&spreader);
    free(spreader.per_sample);
    free(spreader.portions);
    free(spreader.totals);
    return error;
}
