// Counts: for each calling context of one binary, how often each address range ran and each branch
// was taken. They add up in any order, so threads, files and machines all join the same way.
//
// With probes, a context is the addresses of the calls that led to the code. With lines, it is
// source frames, inlined ones included, and its last frame is the code's own function.
#pragma once

#include "base/map.h"
#include "counts/frames.h"

// Stands for every address at which no instruction of the binary starts.
enum { EXTERNAL_ADDRESS = 1 };

// Other contexts are numbered from 1 in order of arrival, which must never show in an output.
enum { EMPTY_CONTEXT = 0 };

enum count_kind {
    COUNT_RANGE,  // The instructions from `from` to `to`, inclusive, ran in a row.
    COUNT_BRANCH, // `from` may be external.
    COUNT_HIT,    // A sample without branches fell on `from`, which `to` repeats.
};

struct count_key {
    uint64_t from, to;
    uint32_t context;
    uint32_t kind; // An enum count_kind.
};

// The order of one context's entries.
static inline int count_key_order(const struct count_key *a, const struct count_key *b)
{
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

struct context_link {
    struct frame last;
    uint64_t parent; // The context without its last frame.
};

struct count_entry {
    struct count_key key;
    uint64_t value;
};

typedef VEC(struct count_entry) entry_list;

DEFINE_MAP(context_map, struct context_link, char)

struct counts_shape {
    bool has_contexts; // Else all is under the empty context.
    bool has_hits;     // And no ranges or branches. Their contexts are addresses, even with lines.
};

// Says why counts of this shape cannot join those before them; NULL if they can.
MUST_CHECK struct error *counts_check_shape(struct counts_shape shape, struct counts_shape before);

// Zeroed counts are empty.
struct counts {
    struct counts_shape shape;
    bool saturated; // A sum was too large, and was cut to the largest count.
    // A key can occur several times until they are sorted. An exact table would miss the cache on
    // every addition, while equal keys mostly come close together.
    entry_list entries;
    size_t sorted_count;      // How many there were after the last sort.
    uint32_t *recent_entries; // Indexes, by the hash of their keys.
    // The entries summed over all contexts, where that came at no cost; else empty. It spares
    // a pass over them, which is 4% of the time on a program with many contexts.
    entry_list site_sums;        // Their keys' contexts mean nothing.
    struct context_map contexts; // It may have no index until counts_extend_context() makes one.
    struct names names; // Holds the names of the frames that came from other counts or a file.
    // The context found last, and those of its prefixes: the next usually starts the same way.
    frame_list recent_frames;
    VEC(uint32_t) recent_contexts;
};

// Finds or adds a context. Its names must outlive the counts and come from one table.
MUST_CHECK struct error *counts_context(struct counts *counts, const frame_list *frames,
                                        uint32_t *context);

// Finds or adds the context that is `parent` and one more frame.
MUST_CHECK struct error *counts_extend_context(struct counts *counts, uint32_t parent,
                                               struct frame last, uint32_t *context);

static inline struct context_link counts_link(const struct counts *counts, uint32_t context)
{
    return counts->contexts.items[context - 1].key;
}

// The way from one context to another: back to the longest that both extend, and on from there.
struct context_route {
    uint32_t shared;
    VEC(uint32_t) onward; // The last first.
};

MUST_CHECK struct error *counts_route(const struct counts *counts, uint32_t from, uint32_t to,
                                      struct context_route *route);

MUST_CHECK struct error *counts_frames(const struct counts *counts, uint32_t context,
                                       frame_list *frames);

MUST_CHECK struct error *counts_add(struct counts *counts, struct count_key key, uint64_t amount);

// Adds all of `from`, copying its names.
MUST_CHECK struct error *counts_merge(struct counts *into, const struct counts *from);

// The same for counts that own their names, and that are then good only for counts_deinit().
MUST_CHECK struct error *counts_absorb(struct counts *into, struct counts *from);

void counts_deinit(struct counts *counts);

// Counts of one context and kind, sorted by address.
struct count_list {
    const struct count_entry *items;
    size_t count;
};

struct context_counts {
    uint32_t context;
    struct count_list ranges, branches, hits;
};

typedef VEC(struct context_counts) context_counts_list;

// Leaves one entry for each key, by context, kind and address. A context comes after those that it
// extends, and relatives are together.
MUST_CHECK struct error *counts_sort(struct counts *counts, unsigned threads);

// Appends the contexts of some sorted entries.
MUST_CHECK struct error *counts_list_groups(struct count_list entries, context_counts_list *groups);

// Sorts the entries and lists their contexts. The lists last until the next addition.
MUST_CHECK struct error *counts_group(struct counts *counts, context_counts_list *groups);
