// What the four kinds of profile are generated with: lines or probes, with or without contexts.
#pragma once

#include "generate/coverage.h"
#include "generate/generate.h"
#include "generate/name_map.h"
#include "generate/touched.h"

#include <pthread.h>

struct probe_pass;
struct tail_calls;

// Threads each fill a profile of their own, which are then grafted together, so they share a table
// of names.
struct shared_names {
    pthread_mutex_t lock;
    struct names *table;
};

// One thread's.
struct generator {
    const struct generate_options *options;
    struct binary *binary;
    const struct counts *counts;
    const struct sites *sites;
    const struct touched *touched;
    struct tail_calls *tail_calls; // NULL if missing frames are not inferred.
    struct shared_names *names;
    struct profile *profile;
    struct owed_zeros *zeros; // NULL if they are filled in at once.
    unsigned worker;
    uint64_t cut_samples; // Those whose context was cut at a call that lost its probe.

    struct probe_pass *probe_pass; // What generate_by_probes_in_context() keeps between calls.
    context_counts_list groups;
    struct coverage coverage;
    frame_list frames;
    struct name_map own_names; // The profile's copy of each name of the binary or the counts.
    // The node found last, and those above it: the next is usually near.
    frame_list recent_frames;
    VEC(struct context *) recent_nodes;
};

void generator_deinit(struct generator *generator);

static inline uint64_t generator_multiply(struct generator *generator, uint64_t a, uint64_t b)
{
    uint64_t product = saturating_multiply(a, b);
    generator->profile->saturated |= product == UINT64_MAX;
    return product;
}

MUST_CHECK struct error *generator_name(struct generator *generator, const struct name *foreign,
                                        const struct name **out);

// The profile's name for the function entered at `address`; NULL if it is no entry.
MUST_CHECK struct error *generator_callee(struct generator *generator, uint64_t address,
                                          const struct name **out);

// A place in the profile where a function is called.
struct calling_place {
    struct context *caller;
    struct location site;
};

// Finds or adds the node of `function`, whose name is from any table.
MUST_CHECK struct error *generator_child(struct generator *generator, struct calling_place call,
                                         const struct name *function, struct context **out);

// Finds or adds the node of `function` under `callers`, and marks that it has samples.
MUST_CHECK struct error *generator_node(struct generator *generator, const frame_list *callers,
                                        const struct name *function, struct context **out);

// Adds `amount` to the body count at `at`, which it makes if absent.
MUST_CHECK struct error *generator_add_body(struct generator *generator, struct context *node,
                                            struct location at, uint64_t amount);
MUST_CHECK struct error *generator_add_target(struct generator *generator, struct context *node,
                                              struct location at, const struct name *callee,
                                              uint64_t amount);

// Counts `amount` calls of `callee` in its parent: at the call site, as a target and in the total.
MUST_CHECK struct error *generator_add_call(struct generator *generator, struct context *callee,
                                            uint64_t amount);

// Adds to the total of an inlinee and of all that it is inlined in.
void generator_add_nested_total(struct generator *generator, struct context *node, uint64_t amount);

struct group_list {
    const struct context_counts *items;
    size_t count;
};

typedef struct error *stretch_counter(struct generator *generator, struct stretch stretch);
typedef struct error *branch_counter(struct generator *generator, const struct count_entry *branch);

// What a profile without contexts is made from, or a part of that.
struct plain_counts {
    const struct stretch *stretches;
    size_t stretch_count;
    struct count_list branches;
};

// The rest of each function that ran is covered with zeros, since to a compiler an absent count is
// unknown, and 0 is cold. The stretches are in the generator's coverage.
MUST_CHECK struct error *generator_cover(struct generator *generator, struct group_list groups,
                                         struct plain_counts *out);

MUST_CHECK struct error *generator_count_plain(struct generator *generator,
                                               struct plain_counts counts,
                                               stretch_counter *count_stretch,
                                               branch_counter *count_branch);

// Whether a line gets one count, the least of its blocks', which its calls do not raise. A precise
// profile does so for a GCC that cannot tell the blocks of a line apart.
bool counts_whole_lines(const struct generator *generator);

// Each of these adds some of the counts; for GCC, all at once.
MUST_CHECK struct error *generate_by_lines(struct generator *generator, struct plain_counts counts);
MUST_CHECK struct error *generate_by_probes(struct generator *generator,
                                            struct plain_counts counts);
MUST_CHECK struct error *generate_for_gcc(struct generator *generator, struct group_list groups);
MUST_CHECK struct error *generate_by_lines_in_context(struct generator *generator,
                                                      struct group_list groups);
MUST_CHECK struct error *generate_by_probes_in_context(struct generator *generator,
                                                       struct group_list groups);

void probe_pass_destroy(struct probe_pass *pass);

// The last step for lines in context, once the profile is whole.
MUST_CHECK struct error *estimate_inlined_calls(struct generator *generator);
