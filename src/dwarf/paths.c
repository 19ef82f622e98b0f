// The paths of source files, from the lists in a line table's header.
//
//     to DWARF 4 = (directory:string)* 0 (name:string directory:uleb time:uleb size:uleb)* 0
//     DWARF 5    = list list, of directories and of files
//     list       = columns:u8 (content:uleb form:uleb)[columns] rows:uleb value[rows][columns]
//
// DWARF 5 counts both from 0. Before it they count from 1, and directory 0 is the compiler's.
#include "dwarf/dwarf.h"

struct path_row {
    const char *name; // NULL if there is no such row.
    uint64_t directory;
};

// Each of these reads a whole list, and returns row `wanted` of it.

static struct path_row read_old_list(struct cursor *c, bool of_files, uint64_t wanted)
{
    struct path_row found = {0};
    for (uint64_t number = 1;; number++) {
        struct bytes name = cursor_string(c);
        if (!name.size)
            return found;
        struct path_row row = {.name = (const char *)name.data};
        if (of_files) {
            row.directory = cursor_uleb128(c);
            cursor_uleb128(c);
            cursor_uleb128(c);
        }
        if (number == wanted)
            found = row;
    }
}

static struct path_row read_row(const struct dwarf_unit *unit, struct cursor *c,
                                struct cursor columns, unsigned column_count)
{
    struct path_row row = {0};
    for (unsigned i = 0; i < column_count; i++) {
        uint64_t content = cursor_uleb128(&columns);
        uint16_t form = (uint16_t)cursor_uleb128(&columns);
        uint64_t value = dwarf_read_value(unit, c, form);
        if (content == DW_LNCT_directory_index)
            row.directory = value;
        else if (content == DW_LNCT_path && form == DW_FORM_string)
            row.name = (const char *)c->data + value;
        else if (content == DW_LNCT_path)
            row.name = dwarf_table_string(unit, form, value);
    }
    return c->overrun ? (struct path_row){0} : row;
}

static struct path_row read_list(const struct dwarf_unit *unit, struct cursor *c, uint64_t wanted)
{
    unsigned column_count = cursor_u8(c);
    struct cursor columns = *c;
    for (unsigned i = 0; i < 2 * column_count; i++)
        cursor_uleb128(c);
    uint64_t rows = cursor_uleb128(c);
    c->overrun |= rows > cursor_left(c);
    struct path_row found = {0};
    for (uint64_t number = 0; number < rows && !c->overrun; number++) {
        struct path_row row = read_row(unit, c, columns, column_count);
        if (number == wanted)
            found = row;
    }
    return found;
}

static struct path_row read_paths(const struct dwarf_unit *unit, uint16_t version, struct cursor *c,
                                  bool of_files, uint64_t wanted)
{
    return version >= 5 ? read_list(unit, c, wanted) : read_old_list(c, of_files, wanted);
}

static const char *compilation_directory(const struct dwarf_unit *unit)
{
    struct cursor c;
    struct dwarf_entry root;
    dwarf_entry_at(unit, unit->root, &c, &root);
    return dwarf_string(unit, &root, FIELD_COMP_DIR);
}

void dwarf_file_path(const struct dwarf_unit *unit, uint64_t number, struct buffer *out)
{
    unit = unit->skeleton ? unit->skeleton : unit;
    struct line_header header;
    if (!unit->has_lines || !dwarf_line_header(unit, &header))
        return;
    struct cursor c = header.paths;
    read_paths(unit, header.version, &c, false, 0);
    struct path_row file = read_paths(unit, header.version, &c, true, number);
    if (!file.name)
        return;
    struct path_row directory =
        read_paths(unit, header.version, &header.paths, false, file.directory);

    // Each part is relative to the one before. Directory 0 of DWARF 5 is the compiler's own.
    bool in_own_directory = directory.name && !file.directory;
    const char *parts[] = {in_own_directory ? NULL : compilation_directory(unit), directory.name,
                           file.name};
    size_t start = out->count;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i] || !parts[i][0])
            continue;
        if (parts[i][0] == '/')
            out->count = start;
        else if (out->count > start)
            buffer_char(out, '/');
        buffer_text(out, parts[i]);
    }
}
