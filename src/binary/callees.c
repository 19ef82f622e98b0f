// The name by which a call is counted.
#include "binary/internal.h"

// A function can also hold records of what was inlined in it, if that had no source position.
static bool has_record(const struct binary *binary, const struct function *function, uint64_t guid)
{
    const struct function_state *state = &binary->function_states.items[function->id];
    for (size_t i = 0; i < state->record_count; i++)
        if (binary->probes.records.items[state->first_record + i].guid == guid)
            return true;
    return false;
}

// The compiler looks a function up by the name that its probes bear. Where the function has
// several, such as a constructor and its alias, that one is chosen.
static struct bytes best_name(const struct binary *binary, const struct function_range *range)
{
    const struct function *function = range->function;
    struct bytes own = {(const uint8_t *)function->name->text, function->name->length};
    if (!binary->info.has_probes || binary->options.ignore_symbols ||
        has_record(binary, function, name_guid(function->name)))
        return own;
    const struct code_symbol *symbols = binary->symbols.items;
    size_t count = COUNT_UP_TO(symbols, binary->symbols.count, address, range->start);
    while (count-- && symbols[count].address == range->start) {
        const char *name = symbols[count].name;
        size_t length = source_name_length(name);
        if (has_record(binary, function, guid_of(name, length)))
            return (struct bytes){(const uint8_t *)name, length};
    }
    return own;
}

static struct error *name_of(struct binary *binary, const struct function_range *range,
                             const struct name **out)
{
    struct range_state *state = (struct range_state *)range;
    *out = state->callee_name;
    if (!*out) {
        struct bytes name = best_name(binary, range);
        const char *text = (const char *)name.data;
        *out = binary_intern(binary, text, MIN(name.size, canonical_length(text)));
        TRY_ALLOC(*out);
        state->callee_name = *out;
    }
    return NULL;
}

struct error *binary_callee_name(struct binary *binary, uint64_t address, const struct name **out)
{
    *out = NULL;
    const struct function_range *range = binary_range_at(binary, address);
    return range && range->start == address && range->is_entry ? name_of(binary, range, out) : NULL;
}

// Blocks that were moved to a section of their own are reached by jumps within their function.
static bool starts_function(const struct binary *binary, uint64_t address)
{
    const struct code_symbol *symbol = symbol_at(binary, address);
    return symbol && symbol->address == address && symbol->is_function &&
           !strstr(symbol->name, ".cold") && !strstr(symbol->name, ".__part.") &&
           !strstr(symbol->name, ".eh");
}

struct error *binary_entered_name(struct binary *binary, uint64_t address, const struct name **out)
{
    *out = NULL;
    const struct function_range *range = binary_range_at(binary, address);
    bool enters =
        range && range->start == address && (range->is_entry || starts_function(binary, address));
    return enters ? name_of(binary, range, out) : NULL;
}
