#include "generate/code_sizes.h"

#include "counts/discriminator.h"
#include "generate/coverage.h"

DEFINE_MAP(scope_bytes, const struct scope *, uint64_t)

struct measure {
    struct binary *binary;
    bool precise;
    struct code_sizes *sizes;
    struct scope_bytes by_scope;
    VEC(struct size_frame) chain;
};

// With probes, the profile names a call site by the index that its discriminator holds.
static struct error *add_chains(struct measure *measure, bool sites_hold_probes)
{
    for (size_t i = 0; i < measure->by_scope.count; i++) {
        const struct scope *scope = measure->by_scope.items[i].key;
        size_t depth = scope->depth + 1;
        TRY_ALLOC(VEC_RESIZE(&measure->chain, depth));
        for (struct location call = {0}; scope; scope = scope->caller) {
            measure->chain.items[scope->depth] = (struct size_frame){scope->function, call};
            call = scope->call_site;
            if (sites_hold_probes)
                call = (struct location){discriminator_probe_index(call.discriminator), 0};
        }
        TRY_ALLOC(code_sizes_add(measure->sizes, measure->chain.items, depth,
                                 (uint32_t)measure->by_scope.items[i].value));
    }
    scope_bytes_clear(&measure->by_scope);
    return NULL;
}

static struct error *add_bytes(struct measure *measure, const struct scope *scope, uint64_t bytes)
{
    struct scope_bytes_entry *entry = scope_bytes_put(&measure->by_scope, scope);
    TRY_ALLOC(entry);
    entry->value += bytes;
    return NULL;
}

static struct error *measure_range(struct measure *measure, const struct function_range *range)
{
    // GNU ld points each unit's description of an inline function at the one copy that it kept, and
    // llvm-profgen measures that copy once for each.
    uint64_t times = measure->precise ? 1 : range->descriptions;
    struct stretch rest = {range->start, range->end - 1, 0};
    for (;;) {
        struct source_run run;
        TRY(stretch_next_run(measure->binary, &rest, &run));
        if (!run.span)
            return NULL;
        TRY(add_bytes(measure, run.span->scope, run.bytes * times));
    }
}

static bool is_measured(const struct measure *measure, const struct scope *scope)
{
    for (; scope; scope = scope->caller)
        if (!code_sizes_has(measure->sizes, scope->function))
            return false;
    return true;
}

// Without linkage names, as from -gline-tables-only, the debug information calls static and C++
// functions something else than their probes do. They would all seem to cost nothing.
static bool misses_functions(const struct measure *measure, const struct touched *touched)
{
    for (size_t i = 0; i < touched->probes.count; i++)
        if (!is_measured(measure, &record_root(touched->probes.items[i]->record)->scope))
            return true;
    return false;
}

static uint64_t bytes_to_next_probe(const struct measure *measure, const struct touched *touched,
                                    size_t index)
{
    uint64_t address = touched->probes.items[index]->address;
    const struct function_range *range = binary_range_at(measure->binary, address);
    uint64_t end = range ? range->end : address;
    if (index + 1 < touched->probes.count)
        end = MIN(end, touched->probes.items[index + 1]->address);
    return end - address;
}

// An inlined body that left probes but no instructions costs nothing. Of several records with one
// name, llvm-profgen looks only at the last.
static struct error *measure_probes(struct measure *measure, const struct touched *touched)
{
    bool estimates = measure->precise && misses_functions(measure, touched);
    for (size_t i = 0; i < touched->probes.count; i++) {
        const struct probe_record *record = touched->probes.items[i]->record;
        if (!record_root(record)->is_last_of_function)
            continue;
        bool is_missed = estimates && !is_measured(measure, &record->scope);
        uint64_t bytes = is_missed ? bytes_to_next_probe(measure, touched, i) : 0;
        TRY(add_bytes(measure, &record->scope, bytes));
    }
    return add_chains(measure, false);
}

static struct error *measure_functions(struct measure *measure, const struct touched *touched)
{
    for (size_t i = 0; i < touched->functions.count; i++) {
        const struct function *function = touched->functions.items[i];
        for (uint32_t range = 0; range < function->range_count; range++)
            TRY(measure_range(measure, function->ranges[range]));
    }
    TRY(add_chains(measure, binary_info(measure->binary)->has_probes));
    return measure_probes(measure, touched);
}

struct error *measure_code(struct binary *binary, const struct touched *touched, bool precise,
                           struct code_sizes *sizes)
{
    struct measure measure = {.binary = binary, .precise = precise, .sizes = sizes};
    struct error *error = measure_functions(&measure, touched);
    scope_bytes_deinit(&measure.by_scope);
    VEC_FREE(&measure.chain);
    return error;
}
