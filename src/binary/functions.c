// The list of functions. DWARF entries claim stretches of code; the first claim on a start address
// keeps it, and claims of one name make one function. With probes, the symbol table adds the
// functions that DWARF lacks, so that such a binary needs no debug information.
#include "binary/internal.h"

#include "base/sort.h"

// A claim whose name is known.
struct named_claim {
    struct address_range range;
    const struct name *name;
    struct dwarf_unit *unit;
    uint64_t entry_offset;
    size_t order;
};

struct function_builder {
    struct binary *binary;
    VEC(struct named_claim) parts;
    VEC(uint32_t) function_of_name; // By the name's id: the function's id plus one.
    VEC(uint32_t) claim_counts;     // By function, lost claims included.
};

static struct error *add_claims(const struct binary *binary, struct dwarf_unit *unit,
                                const struct function_search *found, address_ranges *ranges,
                                claims *out)
{
    const struct dwarf_unit *entries = found->unit;
    for (size_t next = 0; next < found->offsets.count; next++) {
        uint64_t offset = found->offsets.items[next];
        struct cursor c;
        struct dwarf_entry entry;
        dwarf_entry_at(entries, offset, &c, &entry);
        TRY(dwarf_ranges(entries, &entry, ranges));
        const char *name = NULL;
        for (size_t i = 0; i < ranges->count; i++) {
            struct address_range range = ranges->items[i];
            const struct code_section *section = section_at(binary, range.start);
            if (section) {
                range.end = MIN(range.end, section->end);
                name = name ? name : dwarf_declaration(entries, &entry).name;
            }
            TRY_ALLOC(VEC_PUSH(out, (struct claim){range, section ? name : NULL, unit, offset}));
        }
    }
    return dwarf_check(entries, &found->end);
}

struct error *collect_claims(const struct binary *binary, struct dwarf_unit *units, size_t count,
                             claims *by_unit)
{
    struct function_search *searches = calloc(count, sizeof *searches);
    TRY_ALLOC(searches);
    for (size_t i = 0; i < count; i++)
        searches[i].unit = dwarf_entries_of(&units[i]);
    struct error *error = dwarf_find_functions(searches, count);
    address_ranges ranges = {0};
    for (size_t i = 0; i < count; i++) {
        if (!error)
            error = add_claims(binary, &units[i], &searches[i], &ranges, &by_unit[i]);
        VEC_FREE(&searches[i].offsets);
    }
    VEC_FREE(&ranges);
    free(searches);
    return error;
}

static struct error *add_part(struct function_builder *builder, const struct claim *claim,
                              size_t length)
{
    const struct name *name = names_intern(&builder->binary->names, claim->name, length);
    TRY_ALLOC(name && VEC_PUSH(&builder->parts,
                               (struct named_claim){claim->range, name, claim->unit,
                                                    claim->entry_offset, builder->parts.count}));
    return NULL;
}

static bool add_unplaced(struct binary *binary, struct address_range range,
                         const struct dwarf_unit *unit, uint64_t offset)
{
    return VEC_PUSH(&binary->unplaced, (struct unplaced_entry){range.end - range.start,
                                                               dwarf_entries_of(unit), offset});
}

static struct error *add_dwarf_parts(struct function_builder *builder, const claims *by_unit,
                                     size_t unit_count)
{
    struct binary *binary = builder->binary;
    struct findings unnamed = {0};
    for (size_t unit = 0; unit < unit_count; unit++) {
        for (size_t i = 0; i < by_unit[unit].count; i++) {
            struct claim claim = by_unit[unit].items[i];
            if (claim.name) {
                TRY(add_part(builder, &claim, strlen(claim.name)));
                continue;
            }
            if (!section_at(binary, claim.range.start))
                TRY_ALLOC(add_unplaced(binary, claim.range, claim.unit, claim.entry_offset));
            const struct code_symbol *symbol = symbol_at(binary, claim.range.start);
            if (!symbol || symbol->address != claim.range.start || !symbol->is_function)
                continue;
            claim.name = symbol->name;
            findings_add(&unnamed, claim.name);
            TRY(add_part(builder, &claim, source_name_length(claim.name)));
        }
    }
    findings_warn(binary, &unnamed, "functions with no readable name in the debug information",
                  "they are named from the symbol table. If .debug_str is over 4 GiB, build with "
                  "-gdwarf64 or -gsplit-dwarf");
    return NULL;
}

static int compare_parts(const void *left, const void *right)
{
    const struct named_claim *a = left;
    const struct named_claim *b = right;
    return a->range.start != b->range.start ? COMPARE(a->range.start, b->range.start)
                                            : COMPARE(a->order, b->order);
}

DEFINE_SORT(sort_parts, struct named_claim, compare_parts)

static bool is_sized_function(const struct code_symbol *symbol)
{
    return symbol->is_function && symbol->size;
}

// The parts are sorted, before and after.
static struct error *add_symbol_parts(struct function_builder *builder)
{
    const struct binary *binary = builder->binary;
    size_t dwarf_count = builder->parts.count;
    size_t before = 0; // How many parts from DWARF start at or before the symbol.
    uint64_t covered_to = 0;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct code_symbol *symbol = &binary->symbols.items[i];
        if (!is_sized_function(symbol) || symbol->address < covered_to)
            continue;
        while (before < dwarf_count && builder->parts.items[before].range.start <= symbol->address)
            before++;
        if (before && symbol->address < builder->parts.items[before - 1].range.end)
            continue;
        // Of several names for one address, the first in the symbol table holds.
        for (size_t j = i + 1; j < binary->symbols.count; j++) {
            const struct code_symbol *alias = &binary->symbols.items[j];
            if (alias->address != symbol->address)
                break;
            if (is_sized_function(alias) && alias->order < symbol->order)
                symbol = alias;
        }
        covered_to = symbol->address + symbol->size;
        struct claim claim = {.range = {symbol->address, covered_to}, .name = symbol->name};
        TRY(add_part(builder, &claim, source_name_length(symbol->name)));
    }
    if (builder->parts.count > dwarf_count)
        sort_parts(builder->parts.items, builder->parts.count);
    return NULL;
}

// Room for the functions is reserved, so that pointers to them last.
static struct function *function_named(struct function_builder *builder, const struct name *name)
{
    struct binary *binary = builder->binary;
    uint32_t *number = &builder->function_of_name.items[name->id];
    if (!*number) {
        uint32_t id = (uint32_t)binary->functions.count++;
        binary->functions.items[id] = (struct function){.name = name, .id = id};
        *number = id + 1;
    }
    return &binary->functions.items[*number - 1];
}

// A later claim on the start of a range.
static struct error *add_rival(struct binary *binary, struct range_state *state,
                               const struct named_claim *part)
{
    if (state->range.function->name == part->name)
        state->range.descriptions++;
    else if (!part->unit->is_assembly) // The assembler describes each alias as a function.
        TRY_ALLOC(add_unplaced(binary, part->range, part->unit, part->entry_offset));
    // As in LLVM's symbolizer, positions come from the first unit's last claim.
    if (state->unit == part->unit)
        state->entry_offset = part->entry_offset;
    return NULL;
}

static struct error *make_ranges(struct function_builder *builder)
{
    struct binary *binary = builder->binary;
    size_t name_count = binary->names.by_id.count;
    TRY_ALLOC(VEC_RESIZE(&builder->function_of_name, name_count) &&
              VEC_RESIZE(&builder->claim_counts, name_count) &&
              VEC_RESERVE(&binary->functions, name_count));
    for (size_t i = 0; i < builder->parts.count; i++) {
        const struct named_claim *part = &builder->parts.items[i];
        builder->claim_counts.items[part->name->id]++;
        if (binary->ranges.count && VEC_LAST(&binary->ranges).range.start == part->range.start) {
            TRY(add_rival(binary, &VEC_LAST(&binary->ranges), part));
            continue;
        }
        struct function *function = function_named(builder, part->name);
        function->range_count++;
        TRY_ALLOC(VEC_PUSH(&binary->ranges, (struct range_state){
                                                .range = {part->range.start, part->range.end,
                                                          function, .descriptions = 1},
                                                .unit = part->unit,
                                                .entry_offset = part->entry_offset,
                                            }));
    }
    TRY_ALLOC(VEC_RESIZE(&binary->function_states, binary->functions.count));
    return NULL;
}

// With about one range to a block, finding the range at an address needs hardly any search.
static struct error *index_ranges_by_block(struct binary *binary)
{
    while (binary->code.size >> binary->block_bits > binary->ranges.count)
        binary->block_bits++;
    size_t block_count = (binary->code.size >> binary->block_bits) + 2;
    TRY_ALLOC(VEC_RESIZE(&binary->ranges_before_block, block_count));
    uint32_t *before = binary->ranges_before_block.items;
    for (size_t i = 0; i < binary->ranges.count; i++)
        before[((binary->ranges.items[i].range.start - binary->code.start) >> binary->block_bits) +
               1]++;
    for (size_t block = 1; block < block_count; block++)
        before[block] += before[block - 1];
    return NULL;
}

static struct error *list_ranges_by_function(struct binary *binary)
{
    const struct function_range **lists =
        ARENA_ARRAY(&binary->arena, const struct function_range *, binary->ranges.count);
    TRY_ALLOC(lists);
    const struct function_range **next = lists;
    for (size_t i = 0; i < binary->functions.count; i++) {
        struct function *function = &binary->functions.items[i];
        function->ranges = next;
        next += function->range_count;
        function->range_count = 0;
    }
    for (size_t i = 0; i < binary->ranges.count; i++) {
        const struct range_state *state = &binary->ranges.items[i];
        struct function *function = &binary->functions.items[state->range.function->id];
        lists[function->ranges - lists + function->range_count++] = &state->range;
    }
    return NULL;
}

bool function_is_named(const struct function *function, const char *text, size_t length)
{
    return function->name->length == length && !memcmp(function->name->text, text, length);
}

// A range is an entry if it is all of its function, or if a symbol in it has the function's name.
static void match_symbols(struct function_builder *builder)
{
    struct binary *binary = builder->binary;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct code_symbol *symbol = &binary->symbols.items[i];
        struct function_range *range =
            (struct function_range *)binary_range_at(binary, symbol->address);
        if (!range)
            continue;
        const struct function *function = range->function;
        if (builder->claim_counts.items[function->name->id] == 1 ||
            function_is_named(function, symbol->name, canonical_length(symbol->name)))
            range->is_entry = true;
        range->has_alias |= i && symbol[-1].address == range->start &&
                            symbol->address == range->start && symbol[-1].is_function &&
                            symbol->is_function;
    }
}

static struct error *build(struct function_builder *builder, const claims *by_unit,
                           size_t unit_count)
{
    struct binary *binary = builder->binary;
    TRY(add_dwarf_parts(builder, by_unit, unit_count));
    sort_parts(builder->parts.items, builder->parts.count);
    if (binary->info.has_probes && !binary->options.ignore_symbols)
        TRY(add_symbol_parts(builder));
    TRY(make_ranges(builder));
    TRY(index_ranges_by_block(binary));
    TRY(list_ranges_by_function(binary));
    match_symbols(builder);
    return NULL;
}

struct error *index_functions(struct binary *binary, const claims *by_unit, size_t unit_count)
{
    struct function_builder builder = {.binary = binary};
    struct error *error = build(&builder, by_unit, unit_count);
    VEC_FREE(&builder.parts);
    VEC_FREE(&builder.function_of_name);
    VEC_FREE(&builder.claim_counts);
    return error;
}

const struct function *binary_functions(const struct binary *binary, size_t *count)
{
    *count = binary->functions.count;
    return binary->functions.items;
}

enum unit_place binary_place_in_unit(const struct function *function,
                                     const struct function_range *range)
{
    const struct dwarf_unit *unit = ((const struct range_state *)range)->unit;
    enum unit_place place = IN_UNKNOWN_UNIT;
    for (uint32_t i = 0; i < function->range_count; i++) {
        const struct dwarf_unit *own = ((const struct range_state *)function->ranges[i])->unit;
        if (own && own == unit)
            return IN_SAME_UNIT;
        if (own != unit)
            place = IN_OTHER_UNIT;
    }
    return place;
}

const struct function_range *binary_range_at(const struct binary *binary, uint64_t address)
{
    uint64_t offset = address - binary->code.start;
    if (offset >= binary->code.size || !binary->ranges.count)
        return NULL;
    const uint32_t *before = &binary->ranges_before_block.items[offset >> binary->block_bits];
    const struct range_state *all = binary->ranges.items;
    size_t count =
        before[0] + COUNT_UP_TO(all + before[0], before[1] - before[0], range.start, address);
    return count && address < all[count - 1].range.end ? &all[count - 1].range : NULL;
}
