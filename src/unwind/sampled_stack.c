#include "unwind/sampled_stack.h"

#include "base/pages.h"

enum { KNOWN_STACKS = 1 << 13 };

bool stack_reader_init(struct stack_reader *reader, struct code code, struct stacks *stacks)
{
    *reader = (struct stack_reader){.code = code, .stacks = stacks};
    reader->known = stacks ? zeroed_table(KNOWN_STACKS, sizeof *reader->known) : NULL;
    return reader->known || !stacks;
}

enum leaf stack_reader_leaf(struct stack_reader *reader, place at)
{
    struct leaf_map_entry *known = leaf_map_find(&reader->leaves, at);
    if (known)
        return known->value;
    enum leaf leaf = code_instruction(reader->code, at) == EXTERNAL ? LEAF_EXTERNAL
                     : code_in_prolog_or_epilog(reader->code, at)   ? LEAF_IN_PROLOG
                                                                    : LEAF_IN_BODY;
    known = leaf_map_put(&reader->leaves, at);
    if (known) // Else it is worked out again.
        known->value = (uint8_t)leaf;
    return leaf;
}

static struct error *find_call(struct stack_reader *reader, place returns_to, place *call)
{
    size_t known = reader->returns.count;
    struct return_map_entry *entry = return_map_put(&reader->returns, returns_to);
    TRY_ALLOC(entry);
    if (reader->returns.count > known)
        entry->value = code_instruction(reader->code, returns_to) == EXTERNAL
                           ? EXTERNAL
                           : code_call_before(reader->code, returns_to);
    *call = entry->value;
    return NULL;
}

static struct error *walk_frame(struct stack_reader *reader, place returns_to,
                                struct sampled_stack *stack)
{
    place call;
    TRY(find_call(reader, returns_to, &call));
    if (call == NOWHERE) {
        *stack = (struct sampled_stack){EMPTY_STACK, .cut = true};
        return NULL;
    }
    // A run of external frames counts as one, and as none at the bottom of the stack.
    if (call == EXTERNAL &&
        (stack->calls == EMPTY_STACK || stacks_top_is(reader->stacks, stack->calls, EXTERNAL)))
        return NULL;
    return stacks_push(reader->stacks, &stack->calls, call);
}

static struct error *walk_frames(struct stack_reader *reader, const place *returns_to, size_t count,
                                 struct sampled_stack *out)
{
    TRY_ALLOC(VEC_RESERVE(&reader->recent, count));
    struct walked_frame *recent = reader->recent.items;

    // Samples in a row mostly share their outer frames.
    size_t comparable = MIN(count, reader->recent.count), depth = 0;
    while (depth < comparable && recent[depth].returns_to == returns_to[count - 1 - depth])
        depth++;
    struct sampled_stack stack = depth ? recent[depth - 1].result : (struct sampled_stack){0};
    reader->recent.count = 0;
    for (; depth < count; depth++) {
        TRY(walk_frame(reader, returns_to[count - 1 - depth], &stack));
        recent[depth] = (struct walked_frame){returns_to[count - 1 - depth], stack};
    }
    reader->recent.count = count;
    *out = stack;
    return NULL;
}

struct error *stack_reader_callers(struct stack_reader *reader, const place *returns_to,
                                   size_t count, struct digest digest, struct sampled_stack *out)
{
    struct known_stack *known = &reader->known[hash_mix(digest.low, digest.high) % KNOWN_STACKS];
    if (known->digest.low != digest.low || known->digest.high != digest.high) {
        TRY(walk_frames(reader, returns_to, count, &known->stack));
        known->digest = digest;
    }
    *out = known->stack;
    return NULL;
}

void stack_reader_forget(struct stack_reader *reader)
{
    if (reader->known)
        memset(reader->known, 0, KNOWN_STACKS * sizeof *reader->known);
    reader->recent.count = 0;
}

void stack_reader_deinit(struct stack_reader *reader)
{
    leaf_map_deinit(&reader->leaves);
    free(reader->known);
    return_map_deinit(&reader->returns);
    VEC_FREE(&reader->recent);
}
