#include "counts/counts.h"

#include "base/pages.h"

enum { RECENT_ENTRIES = 1 << 12, UNSORTED_ALLOWANCE = 1 << 19 };

struct error *counts_check_shape(struct counts_shape shape, struct counts_shape before)
{
    if (shape.has_hits != before.has_hits)
        return error_new(ERROR_BAD_DATA,
                         "its samples have %sbranches, unlike those of the inputs before it; pass "
                         "only those with branches, which give the better profile",
                         shape.has_hits ? "no " : "");
    if (shape.has_contexts != before.has_contexts)
        return error_new(ERROR_BAD_DATA,
                         "its samples have %scall stacks, unlike those of the inputs before it; "
                         "pass --ignore-stack-samples to use them all without contexts",
                         shape.has_contexts ? "" : "no ");
    return NULL;
}

struct error *counts_extend_context(struct counts *counts, uint32_t parent, struct frame last,
                                    uint32_t *context)
{
    struct context_map_entry *entry =
        context_map_put(&counts->contexts, (struct context_link){last, parent});
    TRY_ALLOC(entry);
    *context = (uint32_t)(entry - counts->contexts.items) + 1;
    return NULL;
}

struct error *counts_context(struct counts *counts, const frame_list *frames, uint32_t *context)
{
    size_t depth = frames_shared_prefix(frames, &counts->recent_frames);
    counts->recent_frames.count = counts->recent_contexts.count = depth;
    *context = depth ? VEC_LAST(&counts->recent_contexts) : EMPTY_CONTEXT;
    for (; depth < frames->count; depth++) {
        TRY(counts_extend_context(counts, *context, frames->items[depth], context));
        TRY_ALLOC(VEC_PUSH(&counts->recent_contexts, *context));
        TRY_ALLOC(VEC_PUSH(&counts->recent_frames, frames->items[depth]));
    }
    return NULL;
}

// A context is numbered after those that it extends.
struct error *counts_route(const struct counts *counts, uint32_t from, uint32_t to,
                           struct context_route *route)
{
    route->onward.count = 0;
    while (from != to) {
        if (from > to) {
            from = (uint32_t)counts_link(counts, from).parent;
        } else {
            TRY_ALLOC(VEC_PUSH(&route->onward, to));
            to = (uint32_t)counts_link(counts, to).parent;
        }
    }
    route->shared = from;
    return NULL;
}

struct error *counts_frames(const struct counts *counts, uint32_t context, frame_list *frames)
{
    frames->count = 0;
    while (context != EMPTY_CONTEXT) {
        struct context_link link = counts_link(counts, context);
        TRY_ALLOC(VEC_PUSH(frames, link.last));
        context = (uint32_t)link.parent;
    }
    frames_reverse(frames);
    return NULL;
}

struct error *counts_add(struct counts *counts, struct count_key key, uint64_t amount)
{
    counts->site_sums.count = 0;
    if (!counts->recent_entries)
        TRY_ALLOC(counts->recent_entries =
                      zeroed_table(RECENT_ENTRIES, sizeof *counts->recent_entries));
    uint64_t hash = hash_mix(key.from << 32 ^ key.to,
                             ((uint64_t)key.context << 2 | key.kind) * 0x9e3779b97f4a7c15);
    uint32_t *recent = &counts->recent_entries[hash % RECENT_ENTRIES];
    // An older entry would be a miss of the cache, and is unlikely to match.
    if (counts->entries.count - *recent - 1 < RECENT_ENTRIES &&
        !memcmp(&counts->entries.items[*recent].key, &key, sizeof key)) {
        uint64_t *count = &counts->entries.items[*recent].value;
        accumulate(count, amount);
        counts->saturated |= *count == UINT64_MAX;
        return NULL;
    }
    *recent = (uint32_t)counts->entries.count;
    TRY_ALLOC(VEC_PUSH(&counts->entries, (struct count_entry){key, amount}));
    counts->saturated |= amount == UINT64_MAX;
    return NULL;
}

// Fills `renumbered` with the number in `into` of each context of `from` that leads to a count.
static struct error *merge_contexts(struct counts *into, const struct counts *from,
                                    uint32_t *renumbered)
{
    for (size_t i = 0; i < from->entries.count; i++)
        renumbered[from->entries.items[i].key.context] = true;
    for (uint32_t context = (uint32_t)from->contexts.count; context; context--)
        renumbered[counts_link(from, context).parent] |= renumbered[context];
    renumbered[EMPTY_CONTEXT] = EMPTY_CONTEXT;
    for (uint32_t context = 1; context <= from->contexts.count; context++) {
        if (!renumbered[context])
            continue;
        struct context_link link = counts_link(from, context);
        if (link.last.function)
            TRY_ALLOC(link.last.function = names_import(&into->names, link.last.function));
        TRY(counts_extend_context(into, renumbered[link.parent], link.last, &renumbered[context]));
    }
    return NULL;
}

struct error *counts_merge(struct counts *into, const struct counts *from)
{
    // Sorting whenever the entries have doubled keeps both time and memory in proportion.
    if (into->entries.count > 2 * into->sorted_count + UNSORTED_ALLOWANCE)
        TRY(counts_sort(into, 1));
    TRY_ALLOC(VEC_RESERVE(&into->entries, into->entries.count + from->entries.count));
    uint32_t *renumbered = zeroed_table(from->contexts.count + 1, sizeof *renumbered);
    TRY_ALLOC(renumbered);
    into->site_sums.count = 0;
    into->saturated |= from->saturated;
    struct error *error = merge_contexts(into, from, renumbered);
    for (size_t i = 0; !error && i < from->entries.count; i++) {
        struct count_entry entry = from->entries.items[i];
        entry.key.context = renumbered[entry.key.context];
        into->entries.items[into->entries.count++] = entry;
    }
    free(renumbered);
    return error;
}

struct error *counts_absorb(struct counts *into, struct counts *from)
{
    if (into->entries.count || into->contexts.count)
        return counts_merge(into, from);
    struct counts empty = *into;
    *into = *from;
    *from = empty;
    return NULL;
}

void counts_deinit(struct counts *counts)
{
    VEC_FREE(&counts->entries);
    VEC_FREE(&counts->site_sums);
    free(counts->recent_entries);
    context_map_deinit(&counts->contexts);
    names_deinit(&counts->names);
    VEC_FREE(&counts->recent_frames);
    VEC_FREE(&counts->recent_contexts);
    *counts = (struct counts){0};
}
