#include "counts/tally.h"

#include "counts/discriminator.h"

// Code of `scope` running on `stack`. With contexts of addresses, `scope` is NULL.
struct activation {
    const struct scope *scope;
    uint64_t stack;
};

DEFINE_MAP(activation_map, struct activation, uint32_t)

struct tally {
    struct tally_input in;
    bool by_lines, flow_sensitive;
    struct counts *counts;
    struct account *account;
    struct activation_map contexts;
    // The callers of the stack that was expanded last.
    stack_id expanded;
    frame_list callers;
    bool callers_have_positions;
    VEC(place) calls;
    frame_list frames;
};

static struct error *append_inliners(const struct tally *tally, frame_list *frames,
                                     const struct scope *scope)
{
    size_t start = frames->count;
    TRY(frames_append_inliners(frames, scope));
    for (struct frame *frame = frames->items + start; start < frames->count; start++, frame++)
        frame->at.discriminator =
            discriminator_base(frame->at.discriminator, tally->flow_sensitive);
    return NULL;
}

static struct error *append_call(struct tally *tally, place call)
{
    uint64_t address = tally->in.code.start + call;
    struct frame frame = {.address = address};
    if (tally->by_lines) {
        const struct source_span *span;
        TRY(binary_source_at(tally->in.code.binary, address, &span));
        if (!span) {
            tally->callers_have_positions = false;
            return NULL;
        }
        TRY(append_inliners(tally, &tally->callers, span->scope));
        uint32_t base = discriminator_base(span->at.discriminator, tally->flow_sensitive);
        frame = (struct frame){span->scope->function, .at = {span->at.offset, base}};
    }
    TRY_ALLOC(VEC_PUSH(&tally->callers, frame));
    return NULL;
}

// The compiler cannot see through external code, so a context starts after the last such frame.
static struct error *expand_callers(struct tally *tally, stack_id stack)
{
    if (stack == tally->expanded)
        return NULL;
    tally->expanded = stack;
    tally->calls.count = tally->callers.count = 0;
    tally->callers_have_positions = true;
    while (stack >= FIRST_STACK && !stacks_top_is(tally->in.stacks, stack, EXTERNAL)) {
        struct stack_link link = stacks_link(tally->in.stacks, stack);
        if (link.top != NOWHERE)
            TRY_ALLOC(VEC_PUSH(&tally->calls, link.top));
        stack = link.rest;
    }
    for (size_t i = tally->calls.count; i--;)
        TRY(append_call(tally, tally->calls.items[i]));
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

static struct error *find_context(struct tally *tally, stack_id stack, const struct scope *scope,
                                  uint32_t *context)
{
    *context = EMPTY_CONTEXT;
    TRY(expand_callers(tally, stack));
    if (!tally->callers_have_positions)
        return NULL;
    frame_list *frames = &tally->frames;
    TRY(frames_copy(frames, &tally->callers));
    if (scope) {
        TRY(append_inliners(tally, frames, scope));
        frames_shorten(frames, tally->in.rules->limits);
        TRY_ALLOC(VEC_PUSH(frames, (struct frame){.function = scope->function}));
    } else {
        frames_shorten(frames, address_limits(tally->in.rules));
    }
    return counts_context(tally->counts, frames, context);
}

static struct error *add_count(struct tally *tally, stack_id stack, enum count_kind kind,
                               struct piece piece, uint64_t amount)
{
    uint64_t start = tally->in.code.start;
    struct count_key key = {piece.first == EXTERNAL ? EXTERNAL_ADDRESS : start + piece.first,
                            start + piece.last, EMPTY_CONTEXT, kind};
    if (tally->in.stacks && piece.first != EXTERNAL && (piece.scope || !tally->by_lines)) {
        size_t known = tally->contexts.count;
        struct activation_map_entry *entry =
            activation_map_put(&tally->contexts, (struct activation){piece.scope, stack});
        TRY_ALLOC(entry);
        if (tally->contexts.count > known)
            TRY(find_context(tally, stack, piece.scope, &entry->value));
        key.context = entry->value;
    }
    return counts_add(tally->counts, key, amount);
}

static struct error *add_range(struct tally *tally, stack_id stack, place first, place last,
                               uint64_t amount)
{
    struct piece whole = {first, last, NULL};
    struct piece_list pieces = {&whole, 1};
    if (tally->by_lines)
        TRY(pieces_of(tally->in.pieces, tally->in.code, first, last, &pieces));
    for (size_t i = 0; i < pieces.count; i++)
        TRY(add_count(tally, stack, COUNT_RANGE, pieces.items[i], amount));
    return NULL;
}

static struct error *add_branch(struct tally *tally, stack_id stack, struct edge branch,
                                uint64_t amount)
{
    struct piece_list source = {&(struct piece){0}, 1};
    if (tally->by_lines && branch.from != EXTERNAL)
        TRY(pieces_of(tally->in.pieces, tally->in.code, branch.from, branch.from, &source));
    return add_count(tally, stack, COUNT_BRANCH,
                     (struct piece){branch.from, branch.to, source.items->scope}, amount);
}

static bool is_mid_instruction(struct code code, place sampled, place resolved)
{
    return sampled < NOT_CODE && sampled != resolved &&
           binary_range_at(code.binary, code.start + sampled);
}

static void note(uint64_t *number, bool happened, uint64_t amount)
{
    if (happened)
        *number = saturating_add(*number, amount);
}

static struct error *tally_step(struct tally *tally, const struct step *step)
{
    struct code code = tally->in.code;
    struct replayed done;
    TRY(replay_entry(code, tally->in.stacks, step->state, step->edge, &done));
    struct edge branch = done.branch;

    struct account *account = tally->account;
    note(&account->entries[ENTRY_USED], branch.from != EXTERNAL || branch.to != EXTERNAL,
         step->count);
    note(&account->ranges[done.range_fate], done.has_range, step->count);
    note(&account->doubts[DOUBT_UNMATCHED_CALL], done.unmatched_call, step->count);
    note(&account->doubts[DOUBT_UNMATCHED_RETURN], done.unmatched_return, step->count);
    note(&account->doubts[DOUBT_MID_INSTRUCTION],
         is_mid_instruction(code, step->edge.from, branch.from) ||
             is_mid_instruction(code, step->edge.to, branch.to),
         step->count);

    if (done.has_range && done.range_fate == RANGE_USED)
        TRY(add_range(tally, step->state.stack, branch.to, step->state.resumed, step->count));
    return branch.to == EXTERNAL ? NULL : add_branch(tally, done.next.stack, branch, step->count);
}

// The slots of the steps, those of one stack together: neighbours then share most of their work.
static uint32_t *order_by_stack(const struct steps *steps, size_t stack_count)
{
    uint32_t *order = calloc(steps->count + stack_count + 1, sizeof *order);
    if (!order)
        return NULL;
    uint32_t *starts = order + steps->count;
    for (size_t slot = 0; slot <= steps->mask; slot++)
        if (steps->slots[slot].state.stack != FREE_STEP)
            starts[steps->slots[slot].state.stack + 1]++;
    for (size_t stack = 1; stack < stack_count; stack++)
        starts[stack] += starts[stack - 1];
    for (uint32_t slot = 0; slot <= steps->mask; slot++)
        if (steps->slots[slot].state.stack != FREE_STEP)
            order[starts[steps->slots[slot].state.stack]++] = slot;
    return order;
}

struct error *tally_steps(const struct tally_input *input, struct counts *counts,
                          struct account *account)
{
    uint32_t *order =
        order_by_stack(input->steps, input->stacks ? stacks_count(input->stacks) : FIRST_STACK);
    TRY_ALLOC(order);
    const struct binary_info *info = binary_info(input->code.binary);
    struct tally tally = {.in = *input,
                          .by_lines = input->stacks && !info->has_probes,
                          .flow_sensitive = info->flow_sensitive,
                          .counts = counts,
                          .account = account,
                          .expanded = EMPTY_STACK,
                          .callers_have_positions = true};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < input->steps->count; i++)
        error = tally_step(&tally, &input->steps->slots[order[i]]);
    free(order);
    activation_map_deinit(&tally.contexts);
    VEC_FREE(&tally.callers);
    VEC_FREE(&tally.calls);
    VEC_FREE(&tally.frames);
    return error;
}
