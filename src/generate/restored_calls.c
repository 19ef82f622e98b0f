#include "generate/restored_calls.h"

#include "base/map.h"
#include "counts/discriminator.h"

DEFINE_MAP(records_by_path, uint64_t, const struct probe_record *)

struct restoration {
    struct binary *binary;
    struct records_by_path records;
    VEC(struct probe) calls;
};

// A hash of the calls that lead to an inlined body, which is the same for its two kinds of scope.
static uint64_t path_of(const struct scope *scope, bool is_record)
{
    uint64_t path = 0;
    for (; scope->caller; scope = scope->caller) {
        uint32_t index = is_record ? scope->call_site.offset
                                   : discriminator_probe_index(scope->call_site.discriminator);
        path = hash_mix(hash_mix(path, name_guid(scope->function)), index);
    }
    return hash_mix(path, name_guid(scope->function));
}

static struct error *list_records(struct restoration *r, struct probes probes)
{
    for (size_t i = 0; i < probes.count; i++) {
        if (i && probes.items[i].record == probes.items[i - 1].record)
            continue;
        for (const struct scope *at = &probes.items[i].record->scope; at; at = at->caller) {
            struct records_by_path_entry *entry =
                records_by_path_put(&r->records, path_of(at, true));
            TRY_ALLOC(entry);
            if (entry->value)
                break;
            entry->value = (const struct probe_record *)at;
        }
    }
    return NULL;
}

// Other instructions can have a call's position too, even a jump that follows it.
static bool find_kind(struct binary *binary, const struct function_range *range, uint64_t address,
                      enum probe_kind *kind)
{
    enum instruction_kind instruction = binary_instruction(binary, address).kind;
    if (instruction != INSTRUCTION_CALL && instruction != INSTRUCTION_DIRECT_JUMP &&
        instruction != INSTRUCTION_INDIRECT_JUMP)
        return false;
    uint64_t target;
    bool is_direct = binary_direct_target(binary, address, &target);
    *kind = is_direct ? PROBE_DIRECT_CALL : PROBE_INDIRECT_CALL;
    if (instruction == INSTRUCTION_CALL || !is_direct)
        return true;
    const struct function_range *reached = binary_range_at(binary, target);
    return !reached || reached->function != range->function;
}

static struct error *restore_span(struct restoration *r, const struct function_range *range,
                                  const struct source_span *span, uint64_t end)
{
    if (!span->scope || !discriminator_holds_probe(span->at.discriminator))
        return NULL;
    const struct records_by_path_entry *found =
        records_by_path_find(&r->records, path_of(span->scope, false));
    if (!found)
        return NULL;
    struct probe call = {.record = found->value,
                         .at = {discriminator_probe_index(span->at.discriminator), 0}};
    for (call.address = span->start; call.address < end;
         call.address = binary_instruction_from(r->binary, call.address + 1))
        if (find_kind(r->binary, range, call.address, &call.kind))
            TRY_ALLOC(VEC_PUSH(&r->calls, call));
    return NULL;
}

static struct error *find_calls(struct restoration *r, const struct function *function)
{
    for (uint32_t i = 0; i < function->range_count; i++) {
        const struct function_range *range = function->ranges[i];
        struct source_spans spans;
        TRY(binary_source_spans(r->binary, range, &spans));
        for (size_t at = 0; at < spans.count; at++)
            TRY(restore_span(r, range, &spans.items[at],
                             at + 1 < spans.count ? spans.items[at + 1].start : range->end));
    }
    return NULL;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct probe *)left)->address, ((const struct probe *)right)->address);
}

// At one address, the call comes after the blocks.
static struct error *merge(struct restoration *r, struct probes *probes, struct probe **copy)
{
    VEC_SORT(&r->calls, compare_addresses);
    size_t count = probes->count + r->calls.count;
    TRY_ALLOC(*copy = calloc(count, sizeof **copy));
    for (size_t block = 0, call = 0, i = 0; i < count; i++) {
        bool block_is_next =
            call == r->calls.count ||
            (block < probes->count && probes->items[block].address <= r->calls.items[call].address);
        (*copy)[i] = block_is_next ? probes->items[block++] : r->calls.items[call++];
    }
    *probes = (struct probes){*copy, count};
    return NULL;
}

static bool lacks_calls(const struct binary *binary, struct probes probes)
{
    bool lacks = binary_info(binary)->architecture == ARCHITECTURE_AARCH64 && probes.count;
    for (size_t i = 0; lacks && i < probes.count; i++)
        lacks = probes.items[i].kind == PROBE_BLOCK;
    return lacks;
}

struct error *restore_call_probes(struct binary *binary, const struct function *function,
                                  struct probes *probes, struct probe **copy)
{
    if (!lacks_calls(binary, *probes))
        return NULL;
    struct restoration r = {.binary = binary};
    struct error *error = list_records(&r, *probes);
    if (!error)
        error = find_calls(&r, function);
    if (!error && r.calls.count)
        error = merge(&r, probes, copy);
    records_by_path_deinit(&r.records);
    VEC_FREE(&r.calls);
    return error;
}
