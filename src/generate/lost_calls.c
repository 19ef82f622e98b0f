#include "generate/lost_calls.h"

#include "base/search.h"

enum { MAX_STEPS_BACK = 256 };

static struct error *add_arrival(struct lost_calls *calls, struct count_key jump, uint64_t count)
{
    enum instruction_kind kind = binary_instruction(calls->generator->binary, jump.from).kind;
    if (kind == INSTRUCTION_NONE || kind == INSTRUCTION_CALL || kind == INSTRUCTION_RETURN)
        return NULL;
    struct arrival_map_entry *entry = arrival_map_put(&calls->arrivals, jump.to);
    TRY_ALLOC(entry);
    struct arrivals *all = &entry->value;
    accumulate(&all->count, count);
    if (count > all->hottest_count || (count == all->hottest_count && jump.from < all->hottest)) {
        all->hottest = jump.from;
        all->hottest_count = count;
    }
    return NULL;
}

static struct error *find_flow(struct lost_calls *calls)
{
    if (calls->has_flow)
        return NULL;
    calls->has_flow = true;
    const struct site_sums *sums = &calls->generator->sites->sums;
    for (size_t i = 0; i < sums->count; i++) {
        struct site_sums_entry sum = sums->items[i];
        if (sum.key.kind == COUNT_BRANCH)
            TRY(add_arrival(calls, sum.key, sum.value));
        else
            TRY(coverage_add(&calls->coverage,
                             (struct stretch){sum.key.from, sum.key.to, sum.value}));
    }
    return coverage_sum(&calls->coverage);
}

static uint64_t count_at(const struct lost_calls *calls, uint64_t address)
{
    const struct stretch *stretches = calls->coverage.stretches.items;
    size_t before = COUNT_UP_TO(stretches, calls->coverage.stretches.count, first, address);
    return before && address <= stretches[before - 1].last ? stretches[before - 1].count : 0;
}

// Moves to the instruction that most often ran just before. False if there is none.
static bool step_back(const struct lost_calls *calls, uint64_t *address)
{
    const struct arrival_map_entry *jumps = arrival_map_find(&calls->arrivals, *address);
    if (jumps && saturating_add(jumps->value.count, jumps->value.hottest_count) >
                     count_at(calls, *address)) {
        *address = jumps->value.hottest;
        return true;
    }
    struct binary *binary = calls->generator->binary;
    if (!binary_instruction_before(binary, *address, address))
        return false;
    enum instruction_kind kind = binary_instruction(binary, *address).kind;
    return kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_CONDITIONAL_JUMP ||
           kind == INSTRUCTION_CALL;
}

// Where a probe is, as seen from the inlined body that is `depth` callers deep.
static struct probe_site site_at_depth(const struct probe *probe, uint32_t depth)
{
    struct probe_site site = {probe->record, probe->at.offset};
    while (site.record->scope.caller && site.record->scope.depth > depth)
        site = (struct probe_site){record_caller(site.record), site.record->scope.call_site.offset};
    return site;
}

// The last of the indexes that are missing between `site` and the next that is there; 0 if none.
static uint32_t last_missing_after(struct probes probes, struct probe_site site)
{
    uint32_t next = UINT32_MAX;
    for (uint32_t i = 0; i < site.record->location_count; i++)
        if (site.record->locations[i].offset == site.index + 1)
            return 0; // As is usual, which spares a large function's other probes.
    for (size_t i = 0; i < probes.count; i++) {
        struct probe_site other = site_at_depth(&probes.items[i], site.record->scope.depth);
        if (other.record == site.record && other.index > site.index)
            next = MIN(next, other.index);
    }
    return next != UINT32_MAX && next > site.index + 1 ? next - 1 : 0;
}

// Sets `*site` if an index is missing after one of the probes at `address`.
static bool find_gap_at(struct probes probes, uint64_t address, uint32_t depth,
                        struct probe_site *site)
{
    size_t count = COUNT_UP_TO(probes.items, probes.count, address, address);
    while (count-- && probes.items[count].address == address) {
        struct probe_site gap = site_at_depth(&probes.items[count], depth);
        gap.index = last_missing_after(probes, gap);
        if (gap.index) {
            *site = gap;
            return true;
        }
    }
    return false;
}

struct error *lost_call_site(struct lost_calls *calls, uint64_t address, struct probe_site *out)
{
    *out = (struct probe_site){0};
    struct binary *binary = calls->generator->binary;
    const struct function_range *range = binary_range_at(binary, address);
    struct probes probes = {0};
    if (range)
        TRY(binary_probes(binary, range->function, &probes));
    if (!probes.count)
        return NULL;
    TRY(find_flow(calls));
    // A merged call has no line, but keeps the inlined body that both calls were in.
    const struct source_span *span;
    TRY(binary_source_at(binary, address, &span));
    size_t before = COUNT_UP_TO(probes.items, probes.count, address, address);
    out->record = record_root(probes.items[before ? before - 1 : 0].record);
    for (unsigned steps = 0; steps < MAX_STEPS_BACK; steps++)
        if (find_gap_at(probes, address, span ? span->scope->depth : 0, out) ||
            !step_back(calls, &address) || address < range->start || address >= range->end)
            break;
    return NULL;
}

void lost_calls_deinit(struct lost_calls *calls)
{
    coverage_deinit(&calls->coverage);
    arrival_map_deinit(&calls->arrivals);
}
