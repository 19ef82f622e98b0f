// Counting code under a stack: the stack becomes a context, with no external frames and no
// recursion. For contexts of source frames, ranges are also cut where their inlining changes.
#pragma once

#include "counts/counts.h"
#include "counts/rules.h"
#include "unwind/pieces.h"
#include "unwind/stacks.h"

// Code of `scope` running on `stack`.
struct activation {
    const struct scope *scope;
    uint64_t stack;
};

DEFINE_MAP(activation_map, struct activation, uint32_t)

// The callers of a stack, as a part of a list of frames.
struct expansion {
    stack_id stack;
    uint32_t first, end;
    bool lacks_position;
};

struct address_context {
    uint64_t calls[2]; // A Bloom filter of the stack's calls.
    uint32_t context;
    bool known;
};

// Fill in the first five, and zero the rest. It is fastest if calls come grouped by stack.
struct attribution {
    struct code code;
    const struct counting_rules *rules;
    const struct stacks *stacks; // NULL without contexts.
    struct pieces *pieces;       // NULL for contexts of addresses.
    struct counts *counts;       // Its names are borrowed from the binary.

    struct activation_map source_contexts;
    VEC(struct address_context) address_contexts; // By stack.
    struct expansion expanded;                    // Of the stack that was asked for last.
    VEC(struct expansion) below; // Of the stacks under that, which the next one mostly shares.
    frame_list callers;          // Their frames.
    VEC(stack_id) unexpanded;
    frame_list frames;
};

// The context of addresses for a stack.
MUST_CHECK struct error *attribution_context(struct attribution *attribution, stack_id stack,
                                             uint32_t *context);

// `edge.to` must be an instruction, and so must `edge.from`, except that a branch's may be
// EXTERNAL.
MUST_CHECK struct error *attribute(struct attribution *attribution, stack_id stack,
                                   enum count_kind kind, struct edge edge, uint64_t amount);

void attribution_deinit(struct attribution *attribution);

// Adds counts under contexts of addresses to `out`, under contexts of source frames.
MUST_CHECK struct error *attribute_to_source(struct binary *binary,
                                             const struct counting_rules *rules,
                                             const struct counts *by_addresses, struct counts *out);
