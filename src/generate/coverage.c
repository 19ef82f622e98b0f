#include "generate/coverage.h"

#include "base/search.h"
#include "base/sort.h"

struct error *coverage_add(struct coverage *coverage, struct stretch range)
{
    if (range.first > range.last)
        return NULL;
    TRY_ALLOC(VEC_PUSH(&coverage->boundaries, (struct boundary){range.first, range.count, true}));
    TRY_ALLOC(VEC_PUSH(&coverage->boundaries,
                       (struct boundary){saturating_add(range.last, 1), range.count, false}));
    return NULL;
}

struct error *coverage_add_ranges(struct coverage *coverage, struct count_list ranges)
{
    for (const struct count_entry *range = ranges.items; ranges.count--; range++)
        TRY(coverage_add(coverage, (struct stretch){range->key.from, range->key.to, range->value}));
    return NULL;
}

static inline int compare_boundaries(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

DEFINE_SORT(sort_boundaries, struct boundary, compare_boundaries)

struct error *coverage_sum(struct coverage *coverage)
{
    sort_boundaries(coverage->boundaries.items, coverage->boundaries.count);
    const struct boundary *boundaries = coverage->boundaries.items;
    size_t count = coverage->boundaries.count, open = 0;
    coverage->boundaries.count = coverage->stretches.count = 0;
    __uint128_t sum = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        struct boundary here = boundaries[i];
        open = here.opens ? open + 1 : open - 1;
        sum = here.opens ? sum + here.count : sum - here.count;
        uint64_t next = boundaries[i + 1].address;
        if (next > here.address && open)
            TRY_ALLOC(
                VEC_PUSH(&coverage->stretches,
                         (struct stretch){here.address, next - 1, (uint64_t)MIN(sum, UINT64_MAX)}));
    }
    return NULL;
}

void coverage_deinit(struct coverage *coverage)
{
    VEC_FREE(&coverage->boundaries);
    VEC_FREE(&coverage->stretches);
}

typedef struct error *spans_reader(struct binary *binary, const struct function_range *range,
                                   struct source_spans *out);

// Finds the span at `address`, which stays NULL outside every function, and where it ends.
static struct error *find_span(struct binary *binary, spans_reader *read_spans, uint64_t address,
                               const struct source_span **span, uint64_t *end)
{
    const struct function_range *range = binary_range_at(binary, address);
    if (!range)
        return NULL;
    struct source_spans spans;
    TRY(read_spans(binary, range, &spans));
    size_t next = COUNT_UP_TO(spans.items, spans.count, start, address);
    *span = &spans.items[next - 1];
    *end = next < spans.count ? spans.items[next].start : range->end;
    if (binary_range_at(binary, *end - 1) != range) // Another range starts inside this one.
        *end = address + 1;
    return NULL;
}

static struct error *next_run(struct binary *binary, spans_reader *read_spans, struct stretch *rest,
                              struct source_run *run)
{
    uint64_t limit = MIN(saturating_add(rest->last, 1), binary_info(binary)->code_end);
    uint64_t address = binary_instruction_from(binary, rest->first);
    while (address < limit) {
        uint64_t end = address + 1;
        *run = (struct source_run){0};
        TRY(find_span(binary, read_spans, address, &run->span, &end));
        while (address < MIN(end, limit)) {
            uint8_t length = binary_instruction(binary, address).length;
            run->instructions++;
            run->bytes += length;
            address += length;
            if (binary_instruction(binary, address).kind == INSTRUCTION_NONE)
                address = binary_instruction_from(binary, address);
        }
        rest->first = address;
        if (run->span && run->span->scope)
            return NULL;
    }
    run->span = NULL;
    return NULL;
}

struct error *stretch_next_run(struct binary *binary, struct stretch *rest, struct source_run *run)
{
    return next_run(binary, binary_source_spans, rest, run);
}

struct error *stretch_next_scope(struct binary *binary, struct stretch *rest,
                                 struct source_run *run)
{
    return next_run(binary, binary_scope_spans, rest, run);
}
