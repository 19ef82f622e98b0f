#include "unwind/attribution.h"

#include "base/pages.h"
#include "base/parallel.h"
#include "counts/discriminator.h"
#include "unwind/pieces.h"

enum { RUNS = 128, SHORTEST_RUN = 1 << 12 };

DEFINE_MAP(scope_map, const struct scope *, uint32_t)

// The callers of a context of addresses, as a part of a list of frames.
struct expansion {
    uint32_t context;
    uint32_t first, end;
    bool lacks_position;
};

// One thread's.
struct attribution {
    const struct source_job *job;
    struct code code;
    struct pieces pieces;
    struct counts counts; // Its names are borrowed from the binary.
    uint64_t uncounted;

    struct expansion expanded;   // Of the context at hand.
    struct scope_map contexts;   // Of each scope's code, under that.
    VEC(struct expansion) below; // Of the contexts that it extends, which the next mostly shares.
    frame_list callers;          // Their frames.
    struct context_route route;
    frame_list frames;
    THREADS_APART;
};

static struct location base_location(const struct attribution *attribution, struct location raw)
{
    bool flow_sensitive = binary_info(attribution->code.binary)->flow_sensitive;
    return (struct location){raw.offset, discriminator_base(raw.discriminator, flow_sensitive)};
}

static struct error *append_inliners(const struct attribution *attribution, frame_list *frames,
                                     const struct scope *scope)
{
    size_t start = frames->count;
    TRY(frames_append_inliners(frames, scope));
    for (size_t i = start; i < frames->count; i++)
        frames->items[i].at = base_location(attribution, frames->items[i].at);
    return NULL;
}

static struct error *append_call(struct attribution *attribution, uint64_t address)
{
    struct expansion *expanded = &attribution->expanded;
    place call = (place)(address - attribution->code.start);
    struct piece_list source;
    TRY(pieces_of(&attribution->pieces, attribution->code, call, call, &source));
    const struct source_span *span = source.items->span;
    if (!span) {
        // llvm-profgen gives up the whole context, and with it the counts of its ranges.
        expanded->lacks_position = !attribution->job->rules->repair_stacks;
        expanded->first = expanded->end;
        return NULL;
    }
    TRY(append_inliners(attribution, &attribution->callers, span->scope));
    struct frame frame = {span->scope->function, .at = base_location(attribution, span->at)};
    TRY_ALLOC(VEC_PUSH(&attribution->callers, frame));
    expanded->end = (uint32_t)attribution->callers.count;
    return NULL;
}

static struct error *enter_context(struct attribution *attribution, uint32_t context)
{
    struct expansion *expanded = &attribution->expanded;
    scope_map_clear(&attribution->contexts);
    const struct counts *counts = attribution->job->by_addresses;
    TRY(counts_route(counts, expanded->context, context, &attribution->route));
    while (expanded->context != attribution->route.shared)
        *expanded = attribution->below.items[--attribution->below.count];
    attribution->callers.count = expanded->end;
    for (size_t i = attribution->route.onward.count; i--;) {
        TRY_ALLOC(VEC_PUSH(&attribution->below, *expanded));
        expanded->context = attribution->route.onward.items[i];
        TRY(append_call(attribution, counts_link(counts, expanded->context).last.address));
    }
    return NULL;
}

static struct error *find_context(struct attribution *attribution, const struct scope *scope,
                                  uint32_t *context)
{
    *context = EMPTY_CONTEXT;
    struct expansion expanded = attribution->expanded;
    if (expanded.lacks_position)
        return NULL;
    frame_list *frames = &attribution->frames;
    frame_list callers = {.count = expanded.end - expanded.first};
    if (callers.count)
        callers.items = attribution->callers.items + expanded.first;
    TRY(frames_copy(frames, &callers));
    TRY(append_inliners(attribution, frames, scope));
    frames_shorten(frames, attribution->job->rules->limits);
    TRY_ALLOC(VEC_PUSH(frames, (struct frame){.function = scope->function}));
    return counts_context(&attribution->counts, frames, context);
}

static struct error *add_piece(struct attribution *attribution, struct count_entry entry,
                               const struct source_span *span)
{
    entry.key.context = EMPTY_CONTEXT;
    if (span) {
        size_t known = attribution->contexts.count;
        struct scope_map_entry *found = scope_map_put(&attribution->contexts, span->scope);
        TRY_ALLOC(found);
        if (attribution->contexts.count > known)
            TRY(find_context(attribution, span->scope, &found->value));
        entry.key.context = found->value;
    }
    return counts_add(&attribution->counts, entry.key, entry.value);
}

static struct error *attribute(struct attribution *attribution, struct count_entry entry)
{
    if (entry.key.kind == COUNT_BRANCH && entry.key.from == EXTERNAL_ADDRESS)
        return add_piece(attribution, entry, NULL);
    if (entry.key.context != attribution->expanded.context)
        TRY(enter_context(attribution, entry.key.context));
    uint64_t start = attribution->code.start;
    bool is_range = entry.key.kind == COUNT_RANGE;
    struct piece_list pieces;
    TRY(pieces_of(&attribution->pieces, attribution->code, (place)(entry.key.from - start),
                  (place)((is_range ? entry.key.to : entry.key.from) - start), &pieces));
    if (!is_range)
        return add_piece(attribution, entry, pieces.items->span);
    if (attribution->expanded.lacks_position)
        accumulate(&attribution->uncounted, entry.value);
    for (const struct piece *piece = pieces.items; pieces.count--; piece++) {
        entry.key.from = start + piece->first;
        entry.key.to = start + piece->last;
        TRY(add_piece(attribution, entry, piece->span));
    }
    return NULL;
}

struct attributions {
    const struct source_job *job;
    size_t run_length;
    struct attribution *by_worker;
};

static struct error *attribute_run(void *context, unsigned worker, size_t run)
{
    const struct attributions *all = context;
    const struct counts *counts = all->job->by_addresses;
    size_t first = run * all->run_length;
    for (size_t i = first; i < MIN(first + all->run_length, counts->entries.count); i++)
        TRY(attribute(&all->by_worker[worker], counts->entries.items[i]));
    return NULL;
}

// Many contexts of addresses come to one of source frames, so this leaves far fewer to merge.
static struct error *compact(void *context, unsigned worker, size_t index)
{
    (void)worker;
    return counts_sort(&((const struct attributions *)context)->by_worker[index].counts, 1);
}

static void attribution_deinit(struct attribution *attribution)
{
    pieces_deinit(&attribution->pieces);
    counts_deinit(&attribution->counts);
    scope_map_deinit(&attribution->contexts);
    VEC_FREE(&attribution->callers);
    VEC_FREE(&attribution->below);
    VEC_FREE(&attribution->route.onward);
    VEC_FREE(&attribution->frames);
}

struct error *attribute_to_source(const struct source_job *job, struct counts *out,
                                  uint64_t *uncounted)
{
    size_t entries = job->by_addresses->entries.count;
    struct attributions all = {job, MAX(entries / RUNS, SHORTEST_RUN),
                               calloc(job->threads, sizeof *all.by_worker)};
    TRY_ALLOC(all.by_worker);
    for (unsigned i = 0; i < job->threads; i++)
        all.by_worker[i] =
            (struct attribution){job, .code = {job->binary, binary_info(job->binary)->code_start}};
    size_t runs = howmany(entries, all.run_length);
    struct error *error = parallel_for(job->threads, runs, attribute_run, &all);
    if (!error)
        error = parallel_for_shares((unsigned)MIN(job->threads, runs), job->threads, compact, &all);
    out->shape.has_contexts = true;
    out->saturated |= job->by_addresses->saturated;
    for (unsigned i = 0; i < job->threads; i++) {
        if (!error)
            error = counts_merge(out, &all.by_worker[i].counts);
        accumulate(uncounted, all.by_worker[i].uncounted);
        attribution_deinit(&all.by_worker[i]);
    }
    free(all.by_worker);
    return error;
}
