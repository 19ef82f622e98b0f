#include "counts/attribution.h"

#include "counts/discriminator.h"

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

static struct error *append_call(struct attribution *attribution, place call)
{
    struct frame frame = {.address = attribution->code.start + call};
    if (attribution->pieces) {
        struct piece_list source;
        TRY(pieces_of(attribution->pieces, attribution->code, call, call, &source));
        const struct source_span *span = source.items->span;
        if (!span) {
            // llvm-profgen gives up the whole context, and with it the counts of its ranges.
            attribution->caller_lacks_position = !attribution->rules->repair_stacks;
            attribution->callers.count = 0;
            return NULL;
        }
        TRY(append_inliners(attribution, &attribution->callers, span->scope));
        frame = (struct frame){span->scope->function, .at = base_location(attribution, span->at)};
    }
    TRY_ALLOC(VEC_PUSH(&attribution->callers, frame));
    return NULL;
}

// The compiler cannot see through external code, so a context starts after the last such frame.
static struct error *expand_callers(struct attribution *attribution, stack_id stack)
{
    if (stack == attribution->expanded)
        return NULL;
    attribution->expanded = stack;
    attribution->calls.count = attribution->callers.count = 0;
    attribution->caller_lacks_position = false;
    while (stack >= FIRST_STACK && !stacks_top_is(attribution->stacks, stack, EXTERNAL)) {
        struct stack_link link = stacks_link(attribution->stacks, stack);
        if (link.top != NOWHERE)
            TRY_ALLOC(VEC_PUSH(&attribution->calls, link.top));
        stack = link.rest;
    }
    for (size_t i = attribution->calls.count; i--;)
        TRY(append_call(attribution, attribution->calls.items[i]));
    return NULL;
}

static struct context_limits address_limits(const struct counting_rules *rules)
{
    struct context_limits limits = rules->limits;
    if (rules->address_callers >= 0 &&
        (limits.callers < 0 || rules->address_callers < limits.callers))
        limits.callers = rules->address_callers;
    return limits;
}

static struct error *find_context(struct attribution *attribution, stack_id stack,
                                  const struct scope *scope, uint32_t *context)
{
    *context = EMPTY_CONTEXT;
    TRY(expand_callers(attribution, stack));
    if (attribution->caller_lacks_position)
        return NULL;
    frame_list *frames = &attribution->frames;
    TRY(frames_copy(frames, &attribution->callers));
    if (scope) {
        TRY(append_inliners(attribution, frames, scope));
        frames_shorten(frames, attribution->rules->limits);
        TRY_ALLOC(VEC_PUSH(frames, (struct frame){.function = scope->function}));
    } else {
        frames_shorten(frames, address_limits(attribution->rules));
    }
    return counts_context(attribution->counts, frames, context);
}

struct error *attribution_context(struct attribution *attribution, stack_id stack,
                                  uint32_t *context)
{
    if (stack >= attribution->address_contexts.count)
        TRY_ALLOC(VEC_RESIZE(&attribution->address_contexts, stacks_count(attribution->stacks)));
    uint32_t *known = &attribution->address_contexts.items[stack];
    *context = *known - 1;
    if (!*known)
        TRY(find_context(attribution, stack, NULL, context));
    *known = *context + 1;
    return NULL;
}

static struct error *source_context(struct attribution *attribution, struct activation activation,
                                    uint32_t *context)
{
    size_t known = attribution->source_contexts.count;
    struct activation_map_entry *entry =
        activation_map_put(&attribution->source_contexts, activation);
    TRY_ALLOC(entry);
    if (attribution->source_contexts.count > known)
        TRY(find_context(attribution, (stack_id)activation.stack, activation.scope, &entry->value));
    *context = entry->value;
    return NULL;
}

static struct error *add_piece(struct attribution *attribution, stack_id stack,
                               enum count_kind kind, struct piece piece, uint64_t amount)
{
    uint64_t start = attribution->code.start;
    struct count_key key = {piece.first == EXTERNAL ? EXTERNAL_ADDRESS : start + piece.first,
                            start + piece.last, EMPTY_CONTEXT, kind};
    if (piece.span)
        TRY(source_context(attribution, (struct activation){piece.span->scope, stack},
                           &key.context));
    else if (attribution->stacks && !attribution->pieces && piece.first != EXTERNAL)
        TRY(attribution_context(attribution, stack, &key.context));
    return counts_add(attribution->counts, key, amount);
}

struct error *attribute(struct attribution *attribution, stack_id stack, enum count_kind kind,
                        struct edge edge, uint64_t amount)
{
    if (!attribution->pieces || edge.from == EXTERNAL)
        return add_piece(attribution, stack, kind, (struct piece){edge.from, edge.to, NULL},
                         amount);
    TRY(expand_callers(attribution, stack)); // First, as it would move the pieces below.
    struct piece_list pieces;
    TRY(pieces_of(attribution->pieces, attribution->code, edge.from,
                  kind == COUNT_RANGE ? edge.to : edge.from, &pieces));
    if (kind != COUNT_RANGE)
        return add_piece(attribution, stack, kind,
                         (struct piece){edge.from, edge.to, pieces.items->span}, amount);
    for (size_t i = 0; i < pieces.count; i++)
        TRY(add_piece(attribution, stack, kind, pieces.items[i], amount));
    return NULL;
}

void attribution_deinit(struct attribution *attribution)
{
    activation_map_deinit(&attribution->source_contexts);
    VEC_FREE(&attribution->address_contexts);
    VEC_FREE(&attribution->callers);
    VEC_FREE(&attribution->calls);
    VEC_FREE(&attribution->frames);
}

// Contexts and stacks are both numbered in order of arrival, so copying one keeps the numbers.
static stack_id stack_of(uint64_t context)
{
    return context == EMPTY_CONTEXT ? EMPTY_STACK : (stack_id)(FIRST_STACK + context - 1);
}

static struct error *attribute_all(struct attribution *attribution, struct stacks *stacks,
                                   const struct counts *counts)
{
    uint64_t start = attribution->code.start;
    for (uint32_t context = 1; context <= counts->contexts.count; context++) {
        struct context_link link = counts_link(counts, context);
        stack_id stack = stack_of(link.parent);
        TRY(stacks_push(stacks, &stack, (place)(link.last.address - start)));
    }
    for (size_t i = 0; i < counts->entries.count; i++) {
        struct count_key key = counts->entries.items[i].key;
        struct edge edge = {key.from == EXTERNAL_ADDRESS ? EXTERNAL : (place)(key.from - start),
                            (place)(key.to - start)};
        TRY(attribute(attribution, stack_of(key.context), key.kind, edge,
                      counts->entries.items[i].value));
    }
    return NULL;
}

struct error *attribute_to_source(struct binary *binary, const struct counting_rules *rules,
                                  const struct counts *by_addresses, struct counts *out)
{
    struct stacks stacks = {0};
    struct pieces pieces = {0};
    struct counting_rules mending = *rules;
    mending.repair_stacks = true; // An estimate has no profile of llvm-profgen's to agree with.
    struct attribution attribution = {.code = {binary, binary_info(binary)->code_start},
                                      .rules = &mending,
                                      .stacks = &stacks,
                                      .pieces = &pieces,
                                      .counts = out};
    out->shape.has_contexts = true;
    struct error *error = attribute_all(&attribution, &stacks, by_addresses);
    attribution_deinit(&attribution);
    pieces_deinit(&pieces);
    stack_map_deinit(&stacks.links);
    return error;
}
