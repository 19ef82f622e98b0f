// The part of DWARF 2 to 5 that profiles need: functions, inlined calls and line numbers.
//
// A file's .debug_info is a row of units. A unit is a tree of entries, written in preorder; each
// starts with the code of an abbreviation, which gives its tag and the forms of its attributes.
// Nothing says how long an entry is, so a reader must know every form, if only to skip it.
#pragma once

#include "base/buffer.h"
#include "base/numbers.h"
#include "dwarf/constants.h"
#include "elf/elf_file.h"

#include <stdatomic.h>

// Abbreviations and entries (entries.c)

// The attributes that we keep. The rest land in FIELD_IGNORED.
enum dwarf_field {
    FIELD_IGNORED,
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_ENTRY_PC,
    FIELD_ENTRY_VIEW,
    FIELD_RANGES,
    FIELD_ORIGIN,
    FIELD_SPECIFICATION,
    FIELD_DECL_FILE,
    FIELD_DECL_LINE,
    FIELD_CALL_LINE,
    FIELD_DISCRIMINATOR,
    FIELD_STMT_LIST,
    FIELD_LANGUAGE,
    FIELD_PRODUCER,
    FIELD_COMP_DIR,
    FIELD_DWO_NAME,
    FIELD_DWO_ID,
    FIELD_STR_OFFSETS_BASE,
    FIELD_ADDR_BASE,
    FIELD_RNGLISTS_BASE,
    FIELD_RANGES_BASE,
    FIELD_COUNT,
};

struct dwarf_entry {
    uint16_t forms[FIELD_COUNT]; // 0 where the attribute is absent.
    uint64_t values[FIELD_COUNT];
};

struct dwarf_attribute {
    uint16_t form;
    uint8_t field, encoding;
    uint32_t constant; // Of DW_FORM_implicit_const.
};

struct dwarf_abbreviation {
    uint64_t code;
    uint32_t first_attribute;
    uint16_t attribute_count;
    // To skip an entry: these bytes, and then the attributes from `fixed_count` on, one by one.
    uint16_t fixed_size, fixed_count;
    uint16_t tag;
    bool has_children, has_addresses;
};

static inline bool dwarf_describes_code(const struct dwarf_abbreviation *abbreviation)
{
    return abbreviation->tag == DW_TAG_subprogram && abbreviation->has_addresses;
}

// Where a table of abbreviations is, and the sizes that its forms depend on.
struct dwarf_layout {
    uint64_t table_offset;
    uint32_t offset_size, reference_size;
};

// How to pass an entry that has at most one value of variable size, without reading its attributes.
struct dwarf_skip {
    uint8_t size;        // With the code and the first byte of that value; 0 for any other entry.
    uint8_t variable_at; // Where that byte is.
    uint8_t length_mask; // 0xff if it is a block's length,
    uint8_t number_mask; // and 0x80 if it starts a LEB128 number.
};

struct dwarf_abbreviations {
    struct dwarf_layout layout;
    VEC(struct dwarf_abbreviation) by_code;
    VEC(struct dwarf_attribute) attributes;
    VEC(struct dwarf_skip) skips; // By code, for at least all of one byte. None passes a function.
};

// Files and units (units.c)

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_STR,
    DEBUG_LINE,
    DEBUG_ABBREV,
    DEBUG_LINE_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_SECTION_COUNT,
};

struct dwarf_unit {
    uint64_t start, root, end; // Offsets in .debug_info.
    const struct dwarf_file *file;
    const struct dwarf_abbreviations *abbreviations;
    uint32_t table_index; // Of those in the file.
    uint8_t version, offset_size;
    bool is_assembly;
    uint64_t base_address;
    // The tables that its attributes index, each from the unit's own base on.
    struct bytes string_offsets, addresses, ranges, range_lists;
    uint64_t range_lists_base;
    bool has_lines;
    uint64_t lines_offset;
    _Atomic(struct line_index *) line_index;

    // With split DWARF, a skeleton in the binary has the lines, and its split unit the entries.
    uint64_t split_id, split_ranges_base;
    const char *split_name, *directory;
    const struct dwarf_unit *split, *skeleton;
};

struct dwarf_file {
    const struct elf_file *elf;
    bool is_split; // A .dwo or .dwp file.
    struct bytes sections[DEBUG_SECTION_COUNT];
    VEC(struct dwarf_unit) units;
    VEC(struct dwarf_abbreviations) tables;
    const struct dwarf_file *supplement; // What dwz moved out of this file, or NULL.
};

// Reads the header and root of every unit. Set `elf`, `is_split` and `supplement` first, and call
// dwarf_file_deinit() whatever the outcome.
MUST_CHECK struct error *dwarf_file_load(struct dwarf_file *file, unsigned threads);
void dwarf_file_deinit(struct dwarf_file *file);

MAKES_ERROR struct error *dwarf_damaged(const struct dwarf_file *file, enum dwarf_section section,
                                        uint64_t offset, const char *problem);

// Reads the length that starts a unit or a line table, and cuts the cursor off at its end. Returns
// the size of offsets in it: 4, or 8 in 64-bit DWARF.
uint8_t dwarf_enter(struct cursor *c);

static inline struct cursor dwarf_cursor(const struct dwarf_unit *unit, uint64_t offset)
{
    return cursor_at((struct bytes){unit->file->sections[DEBUG_INFO].data, unit->end}, offset);
}

static inline const struct dwarf_unit *dwarf_entries_of(const struct dwarf_unit *unit)
{
    return unit->split ? unit->split : unit;
}

// Walking a unit (entries.c)

MUST_CHECK struct error *dwarf_read_abbreviations(const struct dwarf_file *file,
                                                  struct dwarf_abbreviations *table);

// Reads the code that starts an entry. NULL at the end of a list of children; an unknown code is
// an overrun. Either dwarf_read_entry() or dwarf_skip_entry() must follow.
const struct dwarf_abbreviation *dwarf_next_entry(const struct dwarf_unit *unit, struct cursor *c);
void dwarf_read_entry(const struct dwarf_unit *unit, struct cursor *c,
                      const struct dwarf_abbreviation *abbreviation, struct dwarf_entry *entry);
void dwarf_skip_entry(const struct dwarf_unit *unit, struct cursor *c,
                      const struct dwarf_abbreviation *abbreviation);

// One value outside any entry. That of a string is its position.
uint64_t dwarf_read_value(const struct dwarf_unit *unit, struct cursor *c, uint16_t form);

// Both steps for the entry at `offset`, after which `*c` stands. NULL if none is there.
const struct dwarf_abbreviation *dwarf_entry_at(const struct dwarf_unit *unit, uint64_t offset,
                                                struct cursor *c, struct dwarf_entry *entry);

// The entries of one unit that are functions with addresses (function_search.c).
struct function_search {
    const struct dwarf_unit *unit;
    VEC(uint64_t) offsets;
    struct cursor end; // For dwarf_check().
};

// Fills in searches that have only their units. The caller frees the offsets.
MUST_CHECK struct error *dwarf_find_functions(struct function_search *searches, size_t count);

// The error for a cursor in `unit` that has overrun; else NULL.
MUST_CHECK struct error *dwarf_check(const struct dwarf_unit *unit, const struct cursor *c);

// What attributes mean (values.c)

static inline uint64_t dwarf_number(const struct dwarf_entry *entry, enum dwarf_field field)
{
    return entry->forms[field] ? entry->values[field] : 0;
}

// NULL if the attribute is absent or points outside its table.
const char *dwarf_string(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                         enum dwarf_field field);

// The same for any form but DW_FORM_string.
const char *dwarf_table_string(const struct dwarf_unit *unit, uint16_t form, uint64_t value);

// UINT64_MAX, as linkers write for discarded code, if there is no such address.
uint64_t dwarf_low_pc(const struct dwarf_unit *unit, const struct dwarf_entry *entry);

// False if the attribute is absent or is not an address.
bool dwarf_address(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                   enum dwarf_field field, uint64_t *address);

struct address_range {
    uint64_t start, end;
};

typedef VEC(struct address_range) address_ranges;

// Replaces the contents of `out` by the entry's ranges that are not empty.
MUST_CHECK struct error *dwarf_ranges(const struct dwarf_unit *unit,
                                      const struct dwarf_entry *entry, address_ranges *out);

struct dwarf_place {
    const struct dwarf_unit *unit;
    uint64_t offset;
};

// The entry that `entry` takes its missing attributes from. Its unit is NULL if there is none.
struct dwarf_place dwarf_reference(const struct dwarf_unit *unit, const struct dwarf_entry *entry);

// Real chains are an inlined call, its abstract function and a declaration. A damaged one may loop.
enum { MAX_REFERENCE_CHAIN = 16 };

struct dwarf_declaration {
    const char *name; // The linkage name, else the plain one, else NULL.
    uint32_t line;
};

// Of a function or an inlined call, following its origin and specification.
struct dwarf_declaration dwarf_declaration(const struct dwarf_unit *unit,
                                           const struct dwarf_entry *entry);

// Appends the path of the file that declares it, if that is known.
void dwarf_declaring_file(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                          struct buffer *out);

// Line tables (lines.c, paths.c)

struct line_header {
    uint16_t version;
    uint8_t instruction_size, line_range, opcode_base;
    int line_base;
    struct bytes operand_counts;
    struct cursor paths, program;
};

// False if the header of the unit's table is damaged.
bool dwarf_line_header(const struct dwarf_unit *unit, struct line_header *header);

// Appends the path of a file that the unit's table lists; nothing if it lists no such number.
void dwarf_file_path(const struct dwarf_unit *unit, uint64_t number, struct buffer *out);

// Holds from its address to the next row's.
struct line_row {
    uint64_t address;
    uint32_t line, discriminator;
};

typedef VEC(struct line_row) line_rows;

// Appends rows for all of `range`, the first at its start; line 0 where the table says nothing.
// Sequences that start below `code_start` are of discarded code. Any thread may call this.
MUST_CHECK struct error *dwarf_lines(struct dwarf_unit *unit, uint64_t code_start,
                                     struct address_range range, line_rows *out);

// Several rows may share an address, and GCC numbers them from 0 as its views. Gives the line of
// one of them, or 0 if there is no such row.
MUST_CHECK struct error *dwarf_line_of_view(struct dwarf_unit *unit, uint64_t code_start,
                                            uint64_t address, uint64_t view, uint32_t *line);

void line_index_free(struct line_index *index);
