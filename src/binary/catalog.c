#include "binary/catalog.h"

#include "binary/probe_format.h"

size_t binary_descriptor_count(const struct binary *binary)
{
    return binary->probes.descriptors.count;
}

struct described_probes binary_descriptor(const struct binary *binary, size_t index)
{
    const struct probe_index *probes = &binary->probes;
    struct probe_descriptor descriptor =
        descriptor_at(probes, probes->descriptors.items[index].value.offset);
    return (struct described_probes){descriptor.name, descriptor.checksum};
}

const char *binary_range_symbol(const struct binary *binary, const struct function_range *range,
                                size_t index)
{
    const struct code_symbol *symbols = binary->symbols.items;
    size_t count = COUNT_UP_TO(symbols, binary->symbols.count, address, range->start);
    while (count-- && symbols[count].address == range->start)
        if (symbols[count].is_function && !index--)
            return symbols[count].name;
    return NULL;
}

const void *binary_range_unit(const struct function_range *range)
{
    return ((const struct range_state *)range)->unit;
}

size_t binary_discarded_count(const struct binary *binary)
{
    return binary->unplaced.count;
}

const char *binary_discarded_name(const struct binary *binary, size_t index)
{
    const struct unplaced_entry *unplaced = &binary->unplaced.items[index];
    struct cursor c;
    struct dwarf_entry entry;
    dwarf_entry_at(unplaced->unit, unplaced->offset, &c, &entry);
    return dwarf_declaration(unplaced->unit, &entry).name;
}

bool binary_scope_is_imported(const struct scope *scope)
{
    const struct dwarf_scope *described = (const struct dwarf_scope *)scope;
    struct cursor c;
    struct dwarf_entry entry;
    dwarf_entry_at(described->unit, described->entry_offset, &c, &entry);
    return entry.forms[FIELD_ORIGIN] == DW_FORM_ref_addr;
}

// ThinLTO and GCC rename the static functions that they share between files. Clang's full LTO
// compiles all as one file of a fixed name.
bool binary_has_lto_symbols(const struct binary *binary)
{
    for (size_t i = 1; i < elf_symbol_count(&binary->elf); i++) {
        const char *name = elf_symbol(&binary->elf, i).name;
        if (strstr(name, ".llvm.") || strstr(name, ".lto_priv.") || !strcmp(name, "ld-temp.o"))
            return true;
    }
    return false;
}
