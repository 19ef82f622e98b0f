// Sorting counts: by context with a counting sort, and then each context's few entries.
#include "base/pages.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "counts/counts.h"

// Each slice reads all the entries to find its own, so more would gain little.
enum { MAX_SLICES = 4, SHORTEST_SLICE = 1 << 14 };

struct bucket {
    uint32_t own, below; // The entries of a context, and of the contexts that extend it.
};

// Neighbouring contexts, which one thread sorts.
struct slice {
    size_t count, kept; // Its entries, with and without the repeats.
    struct count_entry *entries;
    bool saturated;
};

struct sorting {
    const struct counts *counts;
    struct bucket *buckets;
    uint8_t *slice_of; // By context.
    struct count_entry *sorted;
    struct slice slices[MAX_SLICES];
    size_t slice_count;
};

static void place_bucket(struct sorting *s, uint32_t context, uint32_t start)
{
    size_t slice = start * s->slice_count / (s->counts->entries.count + 1);
    uint32_t own = s->buckets[context].own;
    s->slice_of[context] = (uint8_t)slice;
    s->slices[slice].count += own;
    s->buckets[context] = (struct bucket){start, start + own};
}

// Sets `own` to where each context's entries start, in depth-first order of the tree of contexts.
// A parent is numbered before its children, so two sweeps do it.
static void place_buckets(struct sorting *s)
{
    const struct counts *counts = s->counts;
    struct bucket *buckets = s->buckets;
    for (size_t i = 0; i < counts->entries.count; i++)
        buckets[counts->entries.items[i].key.context].own++;
    for (uint32_t context = (uint32_t)counts->contexts.count; context; context--)
        buckets[counts_link(counts, context).parent].below +=
            buckets[context].own + buckets[context].below;
    // From here on, `below` is where a context's next child goes.
    place_bucket(s, EMPTY_CONTEXT, 0);
    for (uint32_t context = 1; context <= counts->contexts.count; context++) {
        struct bucket *parent = &buckets[counts_link(counts, context).parent];
        uint32_t start = parent->below;
        parent->below += buckets[context].own + buckets[context].below;
        place_bucket(s, context, start);
    }
    for (size_t i = 0, start = 0; i < s->slice_count; start += s->slices[i++].count)
        s->slices[i].entries = s->sorted + start;
}

static inline int compare_entries(const void *left, const void *right)
{
    return count_key_order(left, right);
}

DEFINE_SORT(sort_entries, struct count_entry, compare_entries)

// How many of the entries, from the first on, have its context.
static size_t same_context(const struct count_entry *entries, size_t count)
{
    size_t same = 1;
    while (same < count && entries[same].key.context == entries->key.context)
        same++;
    return same;
}

static void sum_repeats(struct slice *slice)
{
    struct count_entry *entries = slice->entries;
    size_t kept = 0;
    for (size_t at = 0; at < slice->count;) {
        size_t end = at + same_context(entries + at, slice->count - at);
        sort_entries(entries + at, end - at);
        for (entries[kept++] = entries[at++]; at < end; at++) {
            struct count_entry *last = &entries[kept - 1];
            if (compare_entries(last, &entries[at]))
                entries[kept++] = entries[at];
            else if ((last->value = saturating_add(last->value, entries[at].value)) == UINT64_MAX)
                slice->saturated = true;
        }
    }
    slice->kept = kept;
}

static struct error *sort_slice(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct sorting *s = context;
    const struct count_entry *entry = s->counts->entries.items;
    for (const struct count_entry *end = entry + s->counts->entries.count; entry < end; entry++)
        if (s->slice_of[entry->key.context] == index)
            s->sorted[s->buckets[entry->key.context].own++] = *entry;
    sum_repeats(&s->slices[index]);
    return NULL;
}

static struct error *sort_in_slices(struct sorting *s, struct counts *counts)
{
    TRY_ALLOC(s->buckets = zeroed_table(counts->contexts.count + 1, sizeof *s->buckets));
    TRY_ALLOC(s->slice_of = malloc(counts->contexts.count + 1));
    TRY_ALLOC(s->sorted = malloc(counts->entries.count * sizeof *s->sorted));
    prefer_huge_pages(s->sorted, counts->entries.count * sizeof *s->sorted);
    place_buckets(s);
    TRY(parallel_for(MAX_SLICES, s->slice_count, sort_slice, s));
    size_t kept = 0;
    for (const struct slice *slice = s->slices; slice < s->slices + s->slice_count; slice++) {
        memmove(s->sorted + kept, slice->entries, slice->kept * sizeof *s->sorted);
        kept += slice->kept;
        counts->saturated |= slice->saturated;
    }
    free(counts->entries.items);
    // Gives the memory of the repeats back.
    struct count_entry *shrunk = kept ? realloc(s->sorted, kept * sizeof *shrunk) : NULL;
    counts->entries.items = shrunk ? shrunk : s->sorted;
    counts->entries.count = counts->entries.capacity = counts->sorted_count = kept;
    s->sorted = NULL;
    return NULL;
}

struct error *counts_sort(struct counts *counts, unsigned threads)
{
    if (counts->entries.count == counts->sorted_count)
        return NULL;
    if (counts->entries.count > UINT32_MAX)
        return error_new(ERROR_UNSUPPORTED, "there are over 2^32 distinct counts; shorten the "
                                            "contexts with --csprof-max-context-depth");
    size_t slices = MIN(MIN(threads, MAX_SLICES), counts->entries.count / SHORTEST_SLICE);
    struct sorting sorting = {counts, .slice_count = MAX(slices, 1)};
    struct error *error = sort_in_slices(&sorting, counts);
    free(sorting.buckets);
    free(sorting.slice_of);
    free(sorting.sorted);
    return error;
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

struct error *counts_list_groups(struct count_list entries, context_counts_list *groups)
{
    for (size_t at = 0; at < entries.count;) {
        const struct count_entry *first = entries.items + at;
        struct count_list rest = {first, same_context(first, entries.count - at)};
        struct context_counts group = {.context = rest.items->key.context};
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
    TRY(counts_sort(counts, 1));
    return counts_list_groups((struct count_list){counts->entries.items, counts->entries.count},
                              groups);
}
