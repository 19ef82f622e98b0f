// What a report is about: the contexts of a profile and of its base in one tree, and each
// function's sums over all of its contexts. Functions are matched by GUID, so either profile may
// have MD5 names.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

enum edition { CURRENT, EARLIER, EDITIONS };

#define NO_NODE UINT32_MAX

struct node_key {
    uint32_t parent;   // NO_NODE at the top level. A parent comes before its children.
    uint32_t function; // An index in the model's functions.
    struct location call_site;
};

struct node {
    const struct context *context[EDITIONS]; // NULL where a profile does not have it.
    uint64_t self[EDITIONS];                 // The samples of its own code.
    uint64_t total[EDITIONS];                // With those of all the nodes below it.
    uint32_t depth;
    uint32_t next_of_function;
};

struct function_sums {
    const struct name *name;
    const char *spelling;
    uint64_t self[EDITIONS];
    uint64_t total[EDITIONS]; // A context within another of the same function counts once.
    uint64_t calls[EDITIONS], checksum[EDITIONS];
    uint32_t contexts[EDITIONS]; // Both are 0 for a function that is only a call target.
    uint64_t chosen;             // The part of self[CURRENT] that the pre-inliner chose to inline.
    uint64_t inlined_calls[EDITIONS]; // The calls from it that the pre-inliner took out of `self`.
    uint32_t first_node;
    uint32_t open; // Its contexts on the path that is being walked.
};

DEFINE_MAP(node_map, struct node_key, struct node)
DEFINE_MAP(function_sums_map, uint64_t, struct function_sums)

// A zeroed model is empty. It borrows from its profiles and their spellings.
struct model {
    const struct profile *profiles[EDITIONS];
    struct node_map nodes;
    struct function_sums_map functions; // By GUID.
    uint64_t samples[EDITIONS];
};

// Adds a profile, the current one first. If it is nested, it loses the counts that it holds twice,
// and its inlinees get head counts. `spellings` has a readable name for each id of its names.
MUST_CHECK struct error *model_add(struct model *model, enum edition edition,
                                   struct profile *profile, const struct name *const *spellings);

void model_deinit(struct model *model);

// How often the context was seen to start: its head count, or else that of its first location.
uint64_t node_starts(const struct model *model, const struct node *node, enum edition edition);

static inline bool node_has_samples(const struct node *node, enum edition edition)
{
    return node->context[edition] && node->context[edition]->has_samples;
}

// Whether the pre-inliner chose to inline this context into its caller.
static inline bool node_is_chosen(const struct node *node, enum edition edition)
{
    return node->depth && node_has_samples(node, edition) &&
           node->context[edition]->attributes & CONTEXT_SHOULD_INLINE;
}

// From 0 to 1.
static inline double model_share(const struct model *model, enum edition edition, uint64_t samples)
{
    return samples ? (double)samples / (double)model->samples[edition] : 0;
}
