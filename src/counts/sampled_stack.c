#include "counts/sampled_stack.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct error *stack_reader_leaf(struct stack_reader *reader, struct code code, place at,
                                struct leaf *out)
{
    struct leaf_map_entry *entry = leaf_map_find(&reader->leaves, at);
    if (!entry) {
        TRY_ALLOC(entry = leaf_map_put(&reader->leaves, at));
        entry->value.external = code_instruction(code, at) == EXTERNAL;
        entry->value.in_prolog = !entry->value.external && code_in_prolog_or_epilog(code, at);
    }
    *out = entry->value;
    return NULL;
}

static struct error *push_return_address(struct code code, struct stacks *stacks, place returns_to,
                                         struct sampled_stack *stack)
{
    if (code_instruction(code, returns_to) == EXTERNAL) {
        // A run of external frames counts as one, and as none at the bottom of the stack.
        if (stack->calls == EMPTY_STACK || stacks_top_is(stacks, stack->calls, EXTERNAL))
            return NULL;
        return stacks_push(stacks, &stack->calls, EXTERNAL);
    }
    place call = code_call_before(code, returns_to);
    if (call != NOWHERE)
        return stacks_push(stacks, &stack->calls, call);
    *stack = (struct sampled_stack){EMPTY_STACK, .cut = true};
    return NULL;
}

static inline struct error *walk_frame(struct stack_reader *reader, struct code code,
                                       struct stacks *stacks, place returns_to,
                                       struct sampled_stack *stack)
{
    struct stack_link key = {stack->calls, returns_to};
    struct return_map_entry *known = return_map_find(&reader->returns, key);
    if (!known) {
        struct sampled_stack result = {.calls = stack->calls};
        TRY(push_return_address(code, stacks, returns_to, &result));
        TRY_ALLOC(known = return_map_put(&reader->returns, key));
        known->value = result;
    }
    stack->calls = known->value.calls;
    stack->cut |= known->value.cut;
    return NULL;
}

static struct error *walk_frames(struct stack_reader *reader, struct code code,
                                 struct stacks *stacks, const struct sample *sample,
                                 struct view view, struct sampled_stack *out)
{
    size_t callers = sample->frame_count - 1, depth = 0;
    TRY_ALLOC(VEC_RESERVE(&reader->recent, callers));
    struct walked_frame *recent = reader->recent.items;
    const uint64_t *outermost = sample->frames + callers;
    bool is_signed = binary_info(code.binary)->architecture == ARCHITECTURE_AARCH64;

    // Samples in a row mostly share their outer frames.
    size_t comparable = MIN(callers, reader->recent.count);
    while (depth < comparable &&
           recent[depth].returns_to == view_return_place(view, *(outermost - depth), is_signed))
        depth++;
    struct sampled_stack stack = depth ? recent[depth - 1].result : (struct sampled_stack){0};
    reader->recent.count = 0;
    for (; depth < callers; depth++) {
        place returns_to = view_return_place(view, *(outermost - depth), is_signed);
        TRY(walk_frame(reader, code, stacks, returns_to, &stack));
        recent[depth] = (struct walked_frame){returns_to, stack};
    }
    reader->recent.count = callers;
    *out = stack;
    return NULL;
}

struct error *stack_reader_callers(struct stack_reader *reader, struct code code,
                                   struct stacks *stacks, const struct sample *sample,
                                   struct view view, struct sampled_stack *out)
{
    XXH128_hash_t hash =
        XXH3_128bits(sample->frames + 1, (sample->frame_count - 1) * sizeof *sample->frames);
    struct stack_digest digest = {hash.low64 ^ view.start,
                                  hash.high64 ^ (view.size << 32 | view.first)};
    struct digest_map_entry *known = digest_map_find(&reader->whole_stacks, digest);
    if (known) {
        *out = known->value;
        return NULL;
    }
    TRY(walk_frames(reader, code, stacks, sample, view, out));
    TRY_ALLOC(known = digest_map_put(&reader->whole_stacks, digest));
    known->value = *out;
    return NULL;
}

void stack_reader_forget(struct stack_reader *reader)
{
    digest_map_clear(&reader->whole_stacks);
    return_map_clear(&reader->returns);
    reader->recent.count = 0;
}

void stack_reader_deinit(struct stack_reader *reader)
{
    digest_map_deinit(&reader->whole_stacks);
    return_map_deinit(&reader->returns);
    leaf_map_deinit(&reader->leaves);
    VEC_FREE(&reader->recent);
}
