#include "binary/units.h"

#include "binary/internal.h"

static const char *root_string(const struct dwarf_unit *unit, enum dwarf_field field)
{
    struct cursor c;
    struct dwarf_entry root;
    dwarf_entry_at(unit, unit->root, &c, &root);
    return dwarf_string(unit, &root, field);
}

void binary_unit_paths(const struct binary *binary, struct buffer *out)
{
    for (size_t i = 0; i < binary->debug.dwarf.units.count; i++) {
        const struct dwarf_unit *unit = &binary->debug.dwarf.units.items[i];
        const char *name = root_string(dwarf_entries_of(unit), FIELD_NAME);
        const char *directory = root_string(unit, FIELD_COMP_DIR);
        if (!name)
            continue;
        if (name[0] != '/' && directory)
            buffer_printf(out, "%s/", directory);
        buffer_append(out, name, strlen(name) + 1);
    }
}
