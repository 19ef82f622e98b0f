#include "unwind/attribution.h"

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
    struct expansion *expanded = &attribution->expanded;
    struct frame frame = {.address = attribution->code.start + call};
    if (attribution->pieces) {
        struct piece_list source;
        TRY(pieces_of(attribution->pieces, attribution->code, call, call, &source));
        const struct source_span *span = source.items->span;
        if (!span) {
            // llvm-profgen gives up the whole context, and with it the counts of its ranges.
            expanded->lacks_position = !attribution->rules->repair_stacks;
            expanded->first = expanded->end;
            return NULL;
        }
        TRY(append_inliners(attribution, &attribution->callers, span->scope));
        frame = (struct frame){span->scope->function, .at = base_location(attribution, span->at)};
    }
    TRY_ALLOC(VEC_PUSH(&attribution->callers, frame));
    expanded->end = (uint32_t)attribution->callers.count;
    return NULL;
}

// Goes down to the part that `stack` shares with the expanded one, and lists the rest of it. The
// compiler cannot see through external code, so a context starts after the last such frame.
static struct error *unwind_to_shared(struct attribution *attribution, stack_id stack)
{
    while (stack >= FIRST_STACK && !stacks_top_is(attribution->stacks, stack, EXTERNAL)) {
        while (attribution->expanded.stack > stack)
            attribution->expanded = attribution->below.items[--attribution->below.count];
        if (attribution->expanded.stack == stack)
            return NULL;
        TRY_ALLOC(VEC_PUSH(&attribution->unexpanded, stack));
        stack = stacks_link(attribution->stacks, stack).rest;
    }
    attribution->expanded = (struct expansion){.stack = EMPTY_STACK};
    attribution->below.count = 0;
    return NULL;
}

static struct error *expand_callers(struct attribution *attribution, stack_id stack)
{
    struct expansion *expanded = &attribution->expanded;
    TRY(unwind_to_shared(attribution, stack));
    attribution->callers.count = expanded->end;
    while (attribution->unexpanded.count) {
        TRY_ALLOC(VEC_PUSH(&attribution->below, *expanded));
        expanded->stack = attribution->unexpanded.items[--attribution->unexpanded.count];
        place top = stacks_link(attribution->stacks, expanded->stack).top;
        if (top != NOWHERE)
            TRY(append_call(attribution, top));
    }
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
    struct expansion expanded = attribution->expanded;
    if (expanded.lacks_position)
        return NULL;
    frame_list *frames = &attribution->frames;
    frame_list callers = {.count = expanded.end - expanded.first};
    if (callers.count)
        callers.items = attribution->callers.items + expanded.first;
    TRY(frames_copy(frames, &callers));
    if (scope) {
        TRY(append_inliners(attribution, frames, scope));
        frames_shorten(frames, attribution->rules->limits);
        TRY_ALLOC(VEC_PUSH(frames, (struct frame){.function = scope->function}));
    } else {
        frames_shorten(frames, address_limits(attribution->rules));
    }
    return counts_context(attribution->counts, frames, context);
}

// A call that is not yet on the stack is no part of any recursion, and so just extends the context
// of the stack under it.
static struct error *find_address_context(struct attribution *attribution, stack_id stack,
                                          struct address_context *out)
{
    *out = (struct address_context){.context = EMPTY_CONTEXT, .known = true};
    if (stack < FIRST_STACK || stacks_top_is(attribution->stacks, stack, EXTERNAL))
        return NULL;
    struct stack_link link = stacks_link(attribution->stacks, stack);
    const struct address_context *under = &attribution->address_contexts.items[link.rest];
    bool is_new = false;
    uint64_t hash = hash_mix(0, link.top);
    for (size_t i = 0; i < COUNT_OF(out->calls); i++, hash /= 64) {
        uint64_t before = under->known || link.rest < FIRST_STACK ? under->calls[i] : UINT64_MAX;
        out->calls[i] = before | UINT64_C(1) << hash % 64;
        is_new |= out->calls[i] != before;
    }
    if (!is_new || link.top == NOWHERE || address_limits(attribution->rules).callers >= 0)
        return find_context(attribution, stack, NULL, &out->context);
    struct frame call = {.address = attribution->code.start + link.top};
    return counts_extend_context(attribution->counts, under->context, call, &out->context);
}

struct error *attribution_context(struct attribution *attribution, stack_id stack,
                                  uint32_t *context)
{
    if (stack >= attribution->address_contexts.count)
        TRY_ALLOC(VEC_RESIZE(&attribution->address_contexts, stacks_count(attribution->stacks)));
    struct address_context *found = &attribution->address_contexts.items[stack];
    if (!found->known)
        TRY(find_address_context(attribution, stack, found));
    *context = found->context;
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
    VEC_FREE(&attribution->below);
    VEC_FREE(&attribution->unexpanded);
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
