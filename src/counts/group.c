// Sorting counts by context, in place: they can be the largest thing in memory.
#include "counts/counts.h"

// The entries of a context end up at [start, end), and `next` is the first not yet in place.
struct bucket {
    size_t start, next, end;
};

// Gives each context its stretch of the entries, in depth-first order of the tree of contexts.
// A parent is numbered before its children, so two sweeps do it.
static void place_buckets(const struct counts *counts, struct bucket *buckets)
{
    for (size_t i = 0; i < counts->entries.count; i++)
        buckets[counts->entries.items[i].key.context].end++;
    // At first `end` is a context's own number of entries, and `start` that of its descendants.
    for (uint32_t context = (uint32_t)counts->contexts.count; context; context--)
        buckets[counts_link(counts, context).parent].start +=
            buckets[context].start + buckets[context].end;
    // Now `next` is where a context's next child goes.
    buckets[EMPTY_CONTEXT].start = 0;
    buckets[EMPTY_CONTEXT].next = buckets[EMPTY_CONTEXT].end;
    for (uint32_t context = 1; context <= counts->contexts.count; context++) {
        struct bucket *parent = &buckets[counts_link(counts, context).parent];
        struct bucket sizes = buckets[context];
        size_t end = parent->next + sizes.end;
        buckets[context] = (struct bucket){parent->next, end, end};
        parent->next = end + sizes.start;
    }
    for (size_t context = 0; context <= counts->contexts.count; context++)
        buckets[context].next = buckets[context].start;
}

static void distribute(struct counts *counts, struct bucket *buckets)
{
    struct count_map_entry *entries = counts->entries.items;
    for (size_t context = 0; context <= counts->contexts.count; context++) {
        for (struct bucket *bucket = &buckets[context]; bucket->next < bucket->end;) {
            struct count_map_entry entry = entries[bucket->next];
            while (entry.key.context != context) {
                struct count_map_entry *place = &entries[buckets[entry.key.context].next++];
                struct count_map_entry displaced = *place;
                *place = entry;
                entry = displaced;
            }
            entries[bucket->next++] = entry;
        }
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct count_key *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static struct count_list take_kind(struct count_list *rest, enum count_kind kind)
{
    struct count_list taken = {rest->items, 0};
    while (taken.count < rest->count && rest->items[taken.count].key.kind == kind)
        taken.count++;
    rest->items += taken.count;
    rest->count -= taken.count;
    return taken;
}

static struct error *list_groups(struct counts *counts, const struct bucket *buckets,
                                 context_counts_list *groups)
{
    for (size_t at = 0; at < counts->entries.count;) {
        struct count_map_entry *first = &counts->entries.items[at];
        struct context_counts group = {.context = first->key.context};
        struct count_list rest = {first, buckets[group.context].end - at};
        sort_items(first, rest.count, sizeof *first, compare_entries);
        at += rest.count;
        group.ranges = take_kind(&rest, COUNT_RANGE);
        group.branches = take_kind(&rest, COUNT_BRANCH);
        group.hits = take_kind(&rest, COUNT_HIT);
        TRY_ALLOC(VEC_PUSH(groups, group));
    }
    return NULL;
}

struct error *counts_group(struct counts *counts, context_counts_list *groups)
{
    free(counts->entries.index.slots);
    counts->entries.index = (struct map_index){0};
    struct bucket *buckets = calloc(counts->contexts.count + 1, sizeof *buckets);
    TRY_ALLOC(buckets);
    place_buckets(counts, buckets);
    distribute(counts, buckets);
    struct error *error = list_groups(counts, buckets, groups);
    free(buckets);
    return error;
}
