// Sorting counts: by context with a counting sort, and then each context's few entries.
#include "base/sort.h"
#include "counts/counts.h"

struct bucket {
    uint32_t own, below; // The entries of a context, and of the contexts that extend it.
};

// Sets `own` to where each context's entries start, in depth-first order of the tree of contexts.
// A parent is numbered before its children, so two sweeps do it.
static void place_buckets(const struct counts *counts, struct bucket *buckets)
{
    for (size_t i = 0; i < counts->entries.count; i++)
        buckets[counts->entries.items[i].key.context].own++;
    for (uint32_t context = (uint32_t)counts->contexts.count; context; context--)
        buckets[counts_link(counts, context).parent].below +=
            buckets[context].own + buckets[context].below;
    // From here on, `below` is where a context's next child goes.
    buckets[EMPTY_CONTEXT] = (struct bucket){0, buckets[EMPTY_CONTEXT].own};
    for (uint32_t context = 1; context <= counts->contexts.count; context++) {
        struct bucket *parent = &buckets[counts_link(counts, context).parent];
        struct bucket sizes = buckets[context];
        buckets[context] = (struct bucket){parent->below, parent->below + sizes.own};
        parent->below += sizes.own + sizes.below;
    }
}

static struct error *sort_by_context(struct counts *counts)
{
    struct counts sorted = {0};
    struct bucket *buckets = calloc(counts->contexts.count + 1, sizeof *buckets);
    bool allocated = buckets && VEC_RESERVE(&sorted.entries, counts->entries.count);
    if (allocated) {
        place_buckets(counts, buckets);
        for (size_t i = 0; i < counts->entries.count; i++) {
            const struct count_entry *entry = &counts->entries.items[i];
            sorted.entries.items[buckets[entry->key.context].own++] = *entry;
        }
        sorted.entries.count = counts->entries.count;
        VEC_FREE(&counts->entries);
        counts->entries = sorted.entries;
    }
    free(buckets);
    return allocated ? NULL : error_no_memory();
}

static inline int compare_entries(const void *left, const void *right)
{
    const struct count_key *a = left, *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

DEFINE_SORT(sort_entries, struct count_entry, compare_entries)

// The entries from `start` on that have its context.
static struct count_list same_context(const struct counts *counts, size_t start)
{
    struct count_list list = {counts->entries.items + start, 1};
    while (start + list.count < counts->entries.count &&
           list.items[list.count].key.context == list.items->key.context)
        list.count++;
    return list;
}

struct error *counts_sort(struct counts *counts)
{
    if (counts->entries.count == counts->sorted_count)
        return NULL;
    if (counts->entries.count > UINT32_MAX)
        return error_new(ERROR_UNSUPPORTED, "there are over 2^32 distinct counts; shorten the "
                                            "contexts with --csprof-max-context-depth");
    TRY(sort_by_context(counts));
    struct count_entry *entries = counts->entries.items;
    size_t kept = 0;
    for (size_t at = 0; at < counts->entries.count;) {
        size_t end = at + same_context(counts, at).count;
        sort_entries(entries + at, end - at);
        for (entries[kept++] = entries[at++]; at < end; at++) {
            if (compare_entries(&entries[kept - 1], &entries[at]))
                entries[kept++] = entries[at];
            else
                counts_increase(counts, &entries[kept - 1].value, entries[at].value);
        }
    }
    counts->entries.count = counts->sorted_count = kept;
    // Gives the memory of the repeats back.
    if ((entries = realloc(entries, kept * sizeof *entries))) {
        counts->entries.items = entries;
        counts->entries.capacity = kept;
    }
    return NULL;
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

struct error *counts_group(struct counts *counts, context_counts_list *groups)
{
    TRY(counts_sort(counts));
    for (size_t at = 0; at < counts->entries.count;) {
        struct count_list rest = same_context(counts, at);
        struct context_counts group = {.context = rest.items->key.context};
        at += rest.count;
        group.ranges = take_kind(&rest, COUNT_RANGE);
        group.branches = take_kind(&rest, COUNT_BRANCH);
        group.hits = take_kind(&rest, COUNT_HIT);
        TRY_ALLOC(VEC_PUSH(groups, group));
    }
    return NULL;
}
