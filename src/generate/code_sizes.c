#include "generate/code_sizes.h"

#include "base/parallel.h"
#include "counts/discriminator.h"
#include "generate/coverage.h"

struct measure {
    struct binary *binary;
    bool precise;
    struct code_sizes *sizes;
    struct scope_bytes by_record;
    VEC(struct size_frame) chain;
};

// With probes, the profile names a call site by the index that its discriminator holds.
static struct error *add_chains(struct measure *measure, const struct scope_bytes *by_scope,
                                bool sites_hold_probes)
{
    for (size_t i = 0; i < by_scope->count; i++) {
        const struct scope *scope = by_scope->items[i].key;
        size_t depth = scope->depth + 1;
        TRY_ALLOC(VEC_RESIZE(&measure->chain, depth));
        for (struct location call = {0}; scope; scope = scope->caller) {
            measure->chain.items[scope->depth] = (struct size_frame){scope->function, call};
            call = scope->call_site;
            if (sites_hold_probes)
                call = (struct location){discriminator_probe_index(call.discriminator), 0};
        }
        TRY_ALLOC(code_sizes_add(measure->sizes, measure->chain.items, depth,
                                 (uint32_t)by_scope->items[i].value));
    }
    return NULL;
}

static struct error *add_bytes(struct scope_bytes *by_scope, const struct scope *scope,
                               uint64_t bytes)
{
    struct scope_bytes_entry *entry = scope_bytes_put(by_scope, scope);
    TRY_ALLOC(entry);
    entry->value += bytes;
    return NULL;
}

struct scope_measuring {
    struct binary *binary;
    const struct touched *touched;
    bool precise;
    scope_measures *by_worker;
};

static struct error *measure_function(void *context, unsigned worker, size_t index)
{
    const struct scope_measuring *m = context;
    const struct function *function = m->touched->functions.items[index];
    for (uint32_t i = 0; i < function->range_count; i++) {
        const struct function_range *range = function->ranges[i];
        // GNU ld points each unit's description of an inline function at the one copy that it kept,
        // and llvm-profgen measures that copy once for each.
        uint64_t times = m->precise ? 1 : range->descriptions;
        for (struct stretch rest = {range->start, range->end - 1, 0};;) {
            struct source_run run;
            TRY(stretch_next_scope(m->binary, &rest, &run));
            if (!run.span)
                break;
            TRY(add_bytes(&m->by_worker->items[worker].bytes, run.span->scope, run.bytes * times));
        }
    }
    return NULL;
}

struct error *measure_scopes(struct binary *binary, const struct touched *touched,
                             const struct generate_options *options, scope_measures *out)
{
    TRY_ALLOC(VEC_RESIZE(out, options->threads));
    return parallel_for(options->threads, touched->functions.count, measure_function,
                        &(struct scope_measuring){binary, touched, options->precise, out});
}

void scope_measures_deinit(scope_measures *scopes)
{
    for (size_t i = 0; i < scopes->count; i++)
        scope_bytes_deinit(&scopes->items[i].bytes);
    VEC_FREE(scopes);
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
        bool is_repeat = i && !estimates && record == touched->probes.items[i - 1]->record;
        if (is_repeat || !record_root(record)->is_last_of_function)
            continue;
        bool is_missed = estimates && !is_measured(measure, &record->scope);
        uint64_t bytes = is_missed ? bytes_to_next_probe(measure, touched, i) : 0;
        TRY(add_bytes(&measure->by_record, &record->scope, bytes));
    }
    return add_chains(measure, &measure->by_record, false);
}

struct error *measure_chains(struct binary *binary, const struct touched *touched, bool precise,
                             const scope_measures *scopes, struct code_sizes *sizes)
{
    struct measure measure = {.binary = binary, .precise = precise, .sizes = sizes};
    struct error *error = NULL;
    for (size_t i = 0; !error && i < scopes->count; i++)
        error = add_chains(&measure, &scopes->items[i].bytes, binary_info(binary)->has_probes);
    if (!error)
        error = measure_probes(&measure, touched);
    scope_bytes_deinit(&measure.by_record);
    VEC_FREE(&measure.chain);
    return error;
}
