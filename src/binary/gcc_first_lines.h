// The line that GCC counts a function's offsets from, where its debug information does not give it.
#pragma once

#include "base/map.h"
#include "dwarf/dwarf.h"

DEFINE_MAP(class_line_map, struct dwarf_place, uint32_t)

// What was learned of the units that were read. A zeroed one is empty.
struct class_lines {
    struct class_line_map by_method; // Offset 0 marks a unit as read.
    VEC(uint32_t) open_classes;
};

// `entry_line` is that of the row which marks where the function is entered, or 0 if none does.
MUST_CHECK struct error *gcc_first_line(struct class_lines *lines, struct dwarf_place declaration,
                                        uint32_t entry_line, uint32_t *line);

void class_lines_deinit(struct class_lines *lines);
