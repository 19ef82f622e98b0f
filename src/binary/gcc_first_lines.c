#include "binary/gcc_first_lines.h"

// A lambda's list of captures spans fewer lines than this.
enum { LONGEST_CAPTURE_LIST = 50 };

// A lambda's class has the line on which its captures end. Its members have those of the captures.
static struct error *read_class_entry(struct class_lines *lines, const struct dwarf_unit *unit,
                                      struct cursor *c)
{
    struct dwarf_place place = {unit, c->pos};
    const struct dwarf_abbreviation *abbreviation = dwarf_next_entry(unit, c);
    if (!abbreviation) {
        lines->open_classes.count--;
        return NULL;
    }
    struct dwarf_entry entry;
    dwarf_read_entry(unit, c, abbreviation, &entry);
    uint32_t line = (uint32_t)dwarf_number(&entry, FIELD_DECL_LINE);
    uint32_t *class_line = &VEC_LAST(&lines->open_classes);
    if (abbreviation->tag == DW_TAG_member && line)
        *class_line = MIN(*class_line, line);
    if (abbreviation->tag == DW_TAG_subprogram && !line && *class_line) {
        struct class_line_map_entry *known = class_line_map_put(&lines->by_method, place);
        TRY_ALLOC(known);
        known->value = *class_line;
    }
    bool is_class =
        abbreviation->tag == DW_TAG_structure_type || abbreviation->tag == DW_TAG_class_type;
    if (abbreviation->has_children)
        TRY_ALLOC(VEC_PUSH(&lines->open_classes, is_class ? line : 0));
    return NULL;
}

// 0 for a function that is no method. Entries do not lead to their parents, so the unit is read.
static struct error *find_class_line(struct class_lines *lines, struct dwarf_place method,
                                     uint32_t *line)
{
    struct dwarf_place whole_unit = {method.unit, 0};
    if (!class_line_map_find(&lines->by_method, whole_unit)) {
        lines->open_classes.count = 0;
        TRY_ALLOC(class_line_map_put(&lines->by_method, whole_unit) &&
                  VEC_PUSH(&lines->open_classes, 0));
        struct cursor c = dwarf_cursor(method.unit, method.unit->root);
        while (lines->open_classes.count && cursor_left(&c))
            TRY(read_class_entry(lines, method.unit, &c));
    }
    const struct class_line_map_entry *known = class_line_map_find(&lines->by_method, method);
    *line = known ? known->value : 0;
    return NULL;
}

// The marked row has the very line, unless the optimizer lost it.
struct error *gcc_first_line(struct class_lines *lines, struct dwarf_place declaration,
                             uint32_t entry_line, uint32_t *line)
{
    TRY(find_class_line(lines, declaration, line));
    if (!*line || (entry_line && *line - entry_line < LONGEST_CAPTURE_LIST))
        *line = entry_line;
    return NULL;
}

void class_lines_deinit(struct class_lines *lines)
{
    class_line_map_deinit(&lines->by_method);
    VEC_FREE(&lines->open_classes);
}
