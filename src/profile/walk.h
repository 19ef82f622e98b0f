// A depth-first walk of a trie that uses no recursion. Each node is met twice: on entering, before
// the nodes below it, and on leaving, after them.
//
//     struct walk walk = {.order = WALK_BY_NAME};
//     for (walk_start(&walk, context); walk_next(&walk);)
//         print(walk.context, walk.depth, walk.leaving);
//     TRY(walk_finish(&walk));
//
// A node's children are listed just after it is entered, so a walk is not upset by changes to the
// children of any node that it is already below or is leaving.
#pragma once

#include "profile/profile.h"

enum walk_order {
    WALK_ANY_ORDER, // Never let it show in an output.
    WALK_BY_NAME,   // By call site, then name: the order of inlinees and of contexts in files.
    WALK_BY_HASH,   // By call_hash(): the order in which LLVM breaks ties.
};

struct walk_step {
    struct context *context;
    uint64_t key;
};

// Zero it, but for `order`. It may be started again and again, which saves its memory.
struct walk {
    enum walk_order order;
    struct context *context;
    size_t depth; // 0 at the node where it started.
    bool leaving;

    bool descend, failed;
    VEC(struct walk_step) pending;
    VEC(struct context *) path;
};

// The walk itself changes no node, so it takes those of a const profile too.
void walk_start(struct walk *walk, const struct context *start);

// As walk_start(), but does not meet `start` itself; its children are at depth 0.
void walk_start_below(struct walk *walk, const struct context *start);

// False at the end, or if memory ran out.
bool walk_next(struct walk *walk);

// As walk_next(), for those who want to meet each node only once.
bool walk_next_entering(struct walk *walk);
bool walk_next_leaving(struct walk *walk);

// Leaves out the nodes below the one just entered.
void walk_skip_children(struct walk *walk);

// Frees the walk, and returns an error if memory ran out or the caller set `failed`, which also
// ends the walk.
MUST_CHECK struct error *walk_finish(struct walk *walk);

// The same for a caller that stopped at an error of its own, which may be NULL and comes first.
MUST_CHECK struct error *walk_finish_with(struct walk *walk, struct error *error);

// LLVM's key for a call of the function with this GUID.
static inline uint64_t call_hash(uint64_t guid, struct location call_site)
{
    return guid + 33 * ((uint64_t)call_site.discriminator << 32 | call_site.offset);
}

// Puts a node's children in `steps`, which has room for them, in the given order.
void list_children(const struct context *parent, enum walk_order order, struct walk_step *steps);
