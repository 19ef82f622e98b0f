// A profile does not say where a function was inlined, so all of the binary's code is searched.
//
// A location in a line profile is a line already. A probe has only an address, so it stands for the
// lines of the instructions from there to the end of its block:
//
//     probe 2   add  (line 11)        probe 2: lines 11 and 12
//               jne  (line 12)        probe 3: line 13
//     probe 3   call (line 13)
//
// Copies of a function are optimized differently, so each line keeps to the first copy that has it,
// and the function's own copy goes first.
#include "report/listing.h"

#include "base/parallel.h"

struct function_line {
    uint32_t function, offset;
};

struct line_owner {
    const struct probe_record *record;
    uint32_t last_probe;
};

DEFINE_MAP(line_owner_map, struct function_line, struct line_owner)

struct finder {
    struct listings *listings;
    struct binary *binary;
    const struct model *model;
    const struct function *functions;
    size_t function_count;
    bool by_probes;
    struct line_owner_map owners;
};

// NULL unless the current profile has samples of this function.
static struct listing *listing_of(const struct finder *finder, const struct name *name)
{
    const struct function_sums_map *functions = &finder->model->functions;
    const struct function_sums_map_entry *entry =
        function_sums_map_find(functions, name_guid(name));
    if (!entry || !entry->value.contexts[CURRENT])
        return NULL;
    return &finder->listings->by_function.items[entry - functions->items];
}

static struct error *decode_function(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct finder *finder = context;
    const struct function *function = &finder->functions[index];
    struct source_spans spans;
    for (uint32_t i = 0; i < function->range_count; i++)
        TRY(binary_source_spans(finder->binary, function->ranges[i], &spans));
    struct probes probes;
    return finder->by_probes ? binary_probes(finder->binary, function, &probes) : NULL;
}

static struct error *note_scopes(struct finder *finder, const struct function_range *range)
{
    struct source_spans spans;
    TRY(binary_source_spans(finder->binary, range, &spans));
    for (size_t i = 0; i < spans.count; i++) {
        for (const struct scope *scope = spans.items[i].scope; scope; scope = scope->caller) {
            struct listing *listing = listing_of(finder, scope->function);
            if (listing && !listing->scope)
                listing->scope = scope;
        }
    }
    return NULL;
}

// The line that a span has in `wanted`: its own, or that of the inlined call that it is part of.
static bool offset_within(const struct source_span *span, const struct scope *wanted,
                          uint32_t *offset)
{
    const struct scope *scope = span->scope;
    *offset = span->at.offset;
    for (; scope->depth > wanted->depth; scope = scope->caller)
        *offset = scope->call_site.offset;
    return scope->function == wanted->function;
}

static struct error *note_instruction(struct finder *finder, struct listing *listing,
                                      const struct probe *probe, uint64_t address)
{
    const struct source_span *span;
    TRY(binary_source_at(finder->binary, address, &span));
    struct function_line line = {.function =
                                     (uint32_t)(listing - finder->listings->by_function.items)};
    if (!span || !offset_within(span, &probe->record->scope, &line.offset))
        return NULL;
    struct line_owner_map_entry *entry = line_owner_map_put(&finder->owners, line);
    TRY_ALLOC(entry);
    struct line_owner *owner = &entry->value;
    if (owner->record && (owner->record != probe->record || owner->last_probe == probe->at.offset))
        return NULL;
    *owner = (struct line_owner){probe->record, probe->at.offset};
    TRY_ALLOC(VEC_PUSH(&listing->probe_lines, (struct probe_line){probe->at.offset, line.offset}));
    return NULL;
}

// Whether the block of `probe` is followed at `address` by another of the same function. `*next`
// moves past the probes up to there.
static bool next_block_starts(const struct probe *probe, const struct probe **next,
                              const struct probe *end, uint64_t address)
{
    for (; *next < end && (*next)->address <= address; ++*next)
        if ((*next)->kind == PROBE_BLOCK &&
            (*next)->record->scope.function == probe->record->scope.function)
            return true;
    return false;
}

static struct error *note_probe(struct finder *finder, struct listing *listing,
                                const struct probe *probe, const struct probe *end)
{
    if (probe->kind != PROBE_BLOCK)
        return note_instruction(finder, listing, probe, probe->address);
    const struct probe *next = probe + 1;
    for (uint64_t at = probe->address; !next_block_starts(probe, &next, end, at);) {
        TRY(note_instruction(finder, listing, probe, at));
        struct instruction instruction = binary_instruction(finder->binary, at);
        if (instruction.kind != INSTRUCTION_PLAIN && instruction.kind != INSTRUCTION_CALL)
            break;
        at += instruction.length;
    }
    return NULL;
}

static struct error *note_probes(struct finder *finder, const struct function *function,
                                 bool inlined)
{
    struct probes probes;
    TRY(binary_probes(finder->binary, function, &probes));
    for (size_t i = 0; i < probes.count; i++) {
        const struct probe *probe = &probes.items[i];
        const struct scope *scope = &probe->record->scope;
        struct listing *listing = listing_of(finder, scope->function);
        if (!listing || (scope->depth > 0) != inlined)
            continue;
        size_t index = (size_t)(listing - finder->listings->by_function.items);
        uint64_t checksum = finder->model->functions.items[index].value.checksum[CURRENT];
        listing->has_probes = true;
        listing->stale |= checksum && checksum != probe->record->checksum;
        TRY(note_probe(finder, listing, probe, probes.items + probes.count));
    }
    return NULL;
}

static struct error *search(struct finder *finder, unsigned threads)
{
    TRY(parallel_for(threads, finder->function_count, decode_function, finder));
    for (size_t i = 0; i < finder->function_count; i++)
        for (uint32_t k = 0; k < finder->functions[i].range_count; k++)
            TRY(note_scopes(finder, finder->functions[i].ranges[k]));
    if (!finder->by_probes)
        return NULL;
    for (size_t i = 0; i < finder->function_count; i++)
        TRY(note_probes(finder, &finder->functions[i], false));
    for (size_t i = 0; i < finder->function_count; i++)
        TRY(note_probes(finder, &finder->functions[i], true));
    return NULL;
}

struct error *listings_find(struct listings *listings, struct binary *binary,
                            const struct model *model, unsigned threads)
{
    listings->binary = binary;
    TRY_ALLOC(VEC_RESIZE(&listings->by_function, model->functions.count));
    struct finder finder = {.listings = listings,
                            .binary = binary,
                            .model = model,
                            .by_probes = model->profiles[CURRENT]->probe_based};
    finder.functions = binary_functions(binary, &finder.function_count);
    struct error *error = search(&finder, threads);
    line_owner_map_deinit(&finder.owners);
    return error;
}

void listings_deinit(struct listings *listings)
{
    for (size_t i = 0; i < listings->by_function.count; i++)
        VEC_FREE(&listings->by_function.items[i].probe_lines);
    VEC_FREE(&listings->by_function);
}
