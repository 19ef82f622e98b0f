// The profile: a trie of calling contexts, with one function's samples at each node. It knows no
// addresses, binaries or file formats.
//
// The children of `root` are the top-level profiles. What a deeper node means is the layout:
//
//     flat contexts   a profile of its own, such as [main:3 @ foo]; its total is only its own, and
//                     the nodes above it may have no samples
//     nested          an inlinee of its parent, whose total includes it
//
// A count that is unknown has no entry, and one that is known to be cold is 0. A name that is known
// only by its hash is `guid_only`; a profile has either only such names or none.
//
// The profile owns all of its memory, names included. Moving or pruning a node frees nothing.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/location.h"
#include "base/names.h"

#define MAX_LIST_CAPACITY (UINT32_C(1) << 30)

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

// A function called at a location, which then has a body entry too; or a vtable used there.
struct call_target {
    struct location at;
    const struct name *callee;
    uint64_t count;
};

struct target_list {
    struct call_target *items; // By location, then name id.
    uint32_t count, capacity;
};

static inline bool target_precedes(const struct call_target *target, struct location at,
                                   uint64_t name_id)
{
    return location_equal(target->at, at) ? target->callee->id < name_id
                                          : location_rank(target->at) < location_rank(at);
}

// Read the lists freely, and change them through the functions below. Name ids are not the order of
// any output: writers sort by name.
struct context {
    struct context *parent;
    const struct name *function;
    struct location call_site; // In the parent; (0, 0) at the top level.
    uint64_t total, head, checksum;
    uint32_t attributes;
    bool has_samples;                   // False for a node that only leads to others.
    uint8_t mark;                       // For a transform's own use; 0 between transforms.
    ARENA_LIST(struct body_entry) body; // By location.
    struct target_list targets, vtables;
    ARENA_LIST(struct context *) children; // In any order.
};

// A count that waits for profile_settle() to give it a place.
struct late_count {
    void *owner; // The list of targets or, if the entry has no callee, the context.
    struct call_target entry;
};

struct profile {
    struct arena arena;
    struct names names;
    struct context root;
    bool flat_contexts; // Else nested.
    bool probe_based, flow_sensitive, preinlined, partial;
    bool has_base_copies;  // Files must keep CONTEXT_ALSO_IN_BASE, even if it is not pre-inlined.
    bool hashed_names;     // Every name but those of `symbols` is a bare GUID.
    bool saturated;        // A sum was too large, and was cut to the largest count.
    bool had_unique_names; // Some ended in .__uniq.N before it was trimmed to a size.
    bool hashes_unique_names; // With MD5, the file must say that .__uniq.N is part of the names.
    unsigned gcov_version;    // Of GCC's format, if it was read in or made for that.
    VEC(const struct name *) symbols; // The symbol list, in any order.
    VEC(struct late_count) late;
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
uint64_t *profile_vtable_count(struct profile *profile, struct context *context, struct location at,
                               const struct name *vtable);

// These add to a count, for callers whose counts come in any order. A new entry that belongs far
// from the end of its list is put off, so nobody may read the lists until profile_settle() has
// inserted all those together. Each returns false if memory ran out.
bool profile_add_body(struct profile *profile, struct context *context, struct body_entry entry);
bool profile_settle(struct profile *profile);

// The same for a call target, whose body entry the caller adds, or a vtable.
bool profile_add_listed(struct profile *profile, struct target_list *list,
                        struct call_target entry);

// Makes room for `entries` body entries and `targets` call targets in all. Only saves time and
// memory.
bool profile_reserve(struct profile *profile, struct context *context, size_t entries,
                     size_t targets);

// Each of these gives NULL if there is none.
struct context *context_find_child(const struct context *parent, struct location call_site,
                                   const struct name *function);
struct body_entry *context_find_body(const struct context *context, struct location at);
struct call_target *context_find_target(const struct context *context, struct location at,
                                        const struct name *callee);

// The part of a list that is at one location.
struct target_list targets_at(const struct target_list *list, struct location at);

// Takes a node, with all below it, from its parent. The parent's last child takes its place.
void context_detach(struct context *context);

// Puts a node under a parent that has no such child yet. False if memory ran out.
bool profile_attach(struct profile *profile, struct context *parent, struct location call_site,
                    struct context *context);

// Removes a flat context, but not those below it; or a nested one, with its inlinees.
void profile_remove_record(const struct profile *profile, struct context *context);

// Makes a node forget its children, which still name it as their parent.
void context_clear_children(struct context *context);

// Adds to a count, a total or a head count of the profile, saturating.
static inline void profile_add(struct profile *profile, uint64_t *count, uint64_t amount)
{
    if (__builtin_add_overflow(*count, amount, count)) {
        *count = UINT64_MAX;
        profile->saturated = true;
    }
}
