// The profile: a trie of calling contexts, with one function's samples at each node. It knows no
// addresses, binaries or file formats.
//
// The children of `root` are the top-level profiles. What a deeper node means is the layout:
//
//     flat contexts   a profile of its own, such as [main:3 @ foo]; its total is only its own, and
//                     the nodes above it may have no samples
//     nested          an inlinee of its parent, whose total includes it
//
// The profile owns all of its memory, names included. Moving or pruning a node frees nothing.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/location.h"
#include "base/names.h"

// An array that grows inside the profile's arena.
#define ARENA_LIST(type)          \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }

enum context_attribute {
    CONTEXT_WAS_INLINED = 1,
    CONTEXT_SHOULD_INLINE = 2,
    CONTEXT_ALSO_IN_BASE = 4, // Its counts are in the top-level profile of its function too.
};

struct body_entry {
    struct location at;
    uint64_t count;
};

// Its location always has a body entry too.
struct call_target {
    struct location at;
    const struct name *callee;
    uint64_t count;
};

// Read the lists freely, and change them through the functions below. Name ids are not the order of
// any output: writers sort by name.
struct context {
    struct context *parent;
    const struct name *function;
    struct location call_site; // In the parent; (0, 0) at the top level.
    uint64_t total, head, checksum;
    uint32_t attributes;
    bool has_samples;                       // False for a node that only leads to others.
    ARENA_LIST(struct body_entry) body;     // By location.
    ARENA_LIST(struct call_target) targets; // By location, then name id.
    ARENA_LIST(struct context *) children;  // By call site, then name id; the root's in any order.
};

struct profile {
    struct arena arena;
    struct names names;
    struct context root;
    bool flat_contexts; // Else nested.
    bool probe_based, flow_sensitive, preinlined, partial;
    bool saturated;                   // A sum was too large, and was cut to the largest count.
    VEC(const struct name *) symbols; // The symbol list, in any order.
};

// NULL if memory ran out.
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

// Each of these finds or adds, and returns NULL if memory ran out. Names must be the profile's own.
// A new node has no samples, and a new count is 0. A pointer to a count lasts until the next
// addition to that context.
struct context *profile_child(struct profile *profile, struct context *parent,
                              struct location call_site, const struct name *function);
uint64_t *profile_body_count(struct profile *profile, struct context *context, struct location at);
uint64_t *profile_target_count(struct profile *profile, struct context *context, struct location at,
                               const struct name *callee);

// Adds to a count, a total or a head count of the profile, saturating.
static inline void profile_add(struct profile *profile, uint64_t *count, uint64_t amount)
{
    if (__builtin_add_overflow(*count, amount, count)) {
        *count = UINT64_MAX;
        profile->saturated = true;
    }
}
