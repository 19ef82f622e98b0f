// Finds the sampled functions that the linker folded with identical ones. Folding leaves several
// symbols at one address, but so does a mere alias. The difference is that a folded function was
// compiled: it has a probe descriptor, or a DWARF entry that no code is left for.
#include "binary/internal.h"

// One of several symbols for a function that was sampled.
struct namesake {
    uint64_t size;
    const char *name;
    size_t length;
    bool was_folded;
};

typedef VEC(struct namesake) namesakes;

// The range of a symbol that shares its address, if that has been decoded; else NULL.
static const struct function_range *shared_range(const struct binary *binary, size_t index)
{
    const struct code_symbol *symbol = &binary->symbols.items[index];
    bool shares = (index && symbol[-1].address == symbol->address) ||
                  (index + 1 < binary->symbols.count && symbol[1].address == symbol->address);
    const struct function_range *range = shares && symbol->is_function && symbol->size
                                             ? binary_range_at(binary, symbol->address)
                                             : NULL;
    if (range && (((const struct range_state *)range)->spans ||
                  binary->function_states.items[range->function->id].probes))
        return range;
    return NULL;
}

static struct error *list_namesakes(const struct binary *binary, namesakes *out)
{
    const struct function_range *described = NULL;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct function_range *range = shared_range(binary, i);
        if (!range)
            continue;
        const struct code_symbol *symbol = &binary->symbols.items[i];
        struct namesake namesake = {symbol->size, symbol->name, source_name_length(symbol->name),
                                    false};
        if (!binary->info.has_probes) {
            if (!function_is_named(range->function, namesake.name, namesake.length))
                TRY_ALLOC(VEC_PUSH(out, namesake));
        } else if (descriptor_map_find(&binary->probes.descriptors,
                                       guid_of(namesake.name, namesake.length))) {
            namesake.was_folded = described == range;
            described = range;
            TRY_ALLOC(VEC_PUSH(out, namesake));
        }
    }
    return NULL;
}

static int compare_namesakes(const void *left, const void *right)
{
    const struct namesake *a = left;
    const struct namesake *b = right;
    return a->size != b->size ? COMPARE(a->size, b->size) : strcmp(a->name, b->name);
}

// Sizes are compared first, which spares reading the names of most discarded functions.
static void match_unplaced(const struct unplaced_entry *unplaced, const namesakes *all)
{
    size_t count = COUNT_UP_TO(all->items, all->count, size, unplaced->size);
    if (!count || all->items[count - 1].size != unplaced->size)
        return;
    struct cursor c;
    struct dwarf_entry entry;
    dwarf_entry_at(unplaced->unit, unplaced->offset, &c, &entry);
    const char *name = dwarf_declaration(unplaced->unit, &entry).name;
    while (name && count-- && all->items[count].size == unplaced->size) {
        struct namesake *namesake = &all->items[count];
        if (!strncmp(name, namesake->name, namesake->length) && !name[namesake->length])
            namesake->was_folded = true;
    }
}

struct error *find_folded_functions(const struct binary *binary, struct findings *findings)
{
    namesakes all = {0};
    struct error *error = list_namesakes(binary, &all);
    VEC_SORT(&all, compare_namesakes);
    for (size_t i = 0; !binary->info.has_probes && i < binary->unplaced.count; i++)
        match_unplaced(&binary->unplaced.items[i], &all);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].was_folded)
            findings_add(findings, all.items[i].name);
    VEC_FREE(&all);
    return error;
}
