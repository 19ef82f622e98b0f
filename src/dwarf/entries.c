// Abbreviations, and reading or skipping the entries that they describe.
//
//     table        = abbreviation* 0
//     abbreviation = code:uleb tag:uleb has_children:u8 (name:uleb form:uleb [constant:sleb])* 0 0
//     entry        = code:uleb value*
#include "dwarf/dwarf.h"

#include "base/search.h"

enum { MAX_ATTRIBUTES = 1000, LAST_SHORT_CODE = (1 << 14) - 1 };

// How a form is stored. Smaller numbers are a fixed size in bytes.
enum encoding {
    ENCODING_ULEB = 17,
    ENCODING_SLEB,
    ENCODING_STRING,
    ENCODING_BLOCK,
    ENCODING_BLOCK1,
    ENCODING_BLOCK2,
    ENCODING_BLOCK4,
    ENCODING_INDEX_AND_OFFSET,
    ENCODING_INDIRECT,
    ENCODING_UNKNOWN,
};

static uint8_t encoding_of(uint64_t form, const struct dwarf_layout *layout)
{
    // clang-format off
    switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1: case DW_FORM_flag: case DW_FORM_ref1: case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_ref_sup4: case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_addr: case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_strp: case DW_FORM_sec_offset: case DW_FORM_strp_sup: case DW_FORM_line_strp:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt:
        return (uint8_t)layout->offset_size;
    case DW_FORM_ref_addr:
        return (uint8_t)layout->reference_size;
    case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx:
    case DW_FORM_loclistx: case DW_FORM_rnglistx: case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return ENCODING_ULEB;
    case DW_FORM_sdata: return ENCODING_SLEB;
    case DW_FORM_string: return ENCODING_STRING;
    case DW_FORM_block: case DW_FORM_exprloc: return ENCODING_BLOCK;
    case DW_FORM_block1: return ENCODING_BLOCK1;
    case DW_FORM_block2: return ENCODING_BLOCK2;
    case DW_FORM_block4: return ENCODING_BLOCK4;
    case DW_FORM_LLVM_addrx_offset: return ENCODING_INDEX_AND_OFFSET;
    case DW_FORM_indirect: return ENCODING_INDIRECT;
    default: return ENCODING_UNKNOWN;
    }
    // clang-format on
}

static uint8_t field_of(uint64_t attribute)
{
    // clang-format off
    switch (attribute) {
    case DW_AT_name: return FIELD_NAME;
    case DW_AT_linkage_name: case DW_AT_MIPS_linkage_name: return FIELD_LINKAGE_NAME;
    case DW_AT_low_pc: return FIELD_LOW_PC;
    case DW_AT_high_pc: return FIELD_HIGH_PC;
    case DW_AT_entry_pc: return FIELD_ENTRY_PC;
    case DW_AT_GNU_entry_view: return FIELD_ENTRY_VIEW;
    case DW_AT_ranges: return FIELD_RANGES;
    case DW_AT_abstract_origin: return FIELD_ORIGIN;
    case DW_AT_specification: return FIELD_SPECIFICATION;
    case DW_AT_decl_file: return FIELD_DECL_FILE;
    case DW_AT_decl_line: return FIELD_DECL_LINE;
    case DW_AT_call_line: return FIELD_CALL_LINE;
    case DW_AT_GNU_discriminator: return FIELD_DISCRIMINATOR;
    case DW_AT_stmt_list: return FIELD_STMT_LIST;
    case DW_AT_language: return FIELD_LANGUAGE;
    case DW_AT_producer: return FIELD_PRODUCER;
    case DW_AT_comp_dir: return FIELD_COMP_DIR;
    case DW_AT_dwo_name: case DW_AT_GNU_dwo_name: return FIELD_DWO_NAME;
    case DW_AT_GNU_dwo_id: return FIELD_DWO_ID;
    case DW_AT_str_offsets_base: return FIELD_STR_OFFSETS_BASE;
    case DW_AT_addr_base: case DW_AT_GNU_addr_base: return FIELD_ADDR_BASE;
    case DW_AT_rnglists_base: return FIELD_RNGLISTS_BASE;
    case DW_AT_GNU_ranges_base: return FIELD_RANGES_BASE;
    default: return FIELD_IGNORED;
    }
    // clang-format on
}

static struct error *read_attributes(struct cursor *c, struct dwarf_abbreviations *table,
                                     struct dwarf_abbreviation *abbreviation)
{
    for (;;) {
        uint64_t name = cursor_uleb128(c);
        uint64_t form = cursor_uleb128(c);
        c->overrun |= abbreviation->attribute_count > MAX_ATTRIBUTES;
        if ((!name && !form) || c->overrun)
            return NULL;
        struct dwarf_attribute attribute = {(uint16_t)form, field_of(name),
                                            encoding_of(form, &table->layout), 0};
        if (form == DW_FORM_implicit_const)
            attribute.constant = (uint32_t)cursor_sleb128(c);
        TRY_ALLOC(VEC_PUSH(&table->attributes, attribute));
        if (abbreviation->fixed_count == abbreviation->attribute_count &&
            attribute.encoding < ENCODING_ULEB) {
            abbreviation->fixed_count++;
            abbreviation->fixed_size += attribute.encoding;
        }
        abbreviation->attribute_count++;
        abbreviation->has_addresses |= name == DW_AT_low_pc || name == DW_AT_ranges;
    }
}

static int compare_codes(const void *left, const void *right)
{
    const struct dwarf_abbreviation *a = left;
    const struct dwarf_abbreviation *b = right;
    return a->code != b->code ? COMPARE(a->code, b->code)
                              : COMPARE(a->first_attribute, b->first_attribute);
}

static struct dwarf_skip skip_for(const struct dwarf_abbreviations *table,
                                  const struct dwarf_abbreviation *abbreviation)
{
    struct dwarf_skip skip = {0};
    size_t size = 1 + (abbreviation->code > INT8_MAX);
    for (size_t i = 0; i < abbreviation->attribute_count; i++) {
        uint8_t encoding = table->attributes.items[abbreviation->first_attribute + i].encoding;
        bool is_number = encoding == ENCODING_ULEB || encoding == ENCODING_SLEB;
        bool is_block = encoding == ENCODING_BLOCK || encoding == ENCODING_BLOCK1;
        if (encoding < ENCODING_ULEB)
            size += encoding;
        else if (skip.variable_at || !(is_number || is_block))
            return (struct dwarf_skip){0};
        else
            skip =
                (struct dwarf_skip){0, (uint8_t)size++, is_block ? 0xff : 0, is_number ? 0x80 : 0};
    }
    skip.size = (uint8_t)size;
    return size < UINT8_MAX && !dwarf_describes_code(abbreviation) ? skip : (struct dwarf_skip){0};
}

static struct error *note_skips(struct dwarf_abbreviations *table)
{
    size_t last = MIN(table->by_code.count, LAST_SHORT_CODE);
    TRY_ALLOC(VEC_RESIZE(&table->skips, MAX(last, INT8_MAX) + 1));
    table->skips.items[0].size = 1; // The end of a list of children.
    for (size_t code = 1; code <= last; code++)
        if (table->by_code.items[code - 1].code == code)
            table->skips.items[code] = skip_for(table, &table->by_code.items[code - 1]);
    return NULL;
}

struct error *dwarf_read_abbreviations(const struct dwarf_file *file,
                                       struct dwarf_abbreviations *table)
{
    struct cursor c = cursor_at(file->sections[DEBUG_ABBREV], table->layout.table_offset);
    bool sorted = true;
    for (uint64_t code; cursor_left(&c) && (code = cursor_uleb128(&c));) {
        struct dwarf_abbreviation abbreviation = {
            .code = code, .first_attribute = (uint32_t)table->attributes.count};
        abbreviation.tag = (uint16_t)cursor_uleb128(&c);
        abbreviation.has_children = cursor_u8(&c);
        TRY(read_attributes(&c, table, &abbreviation));
        TRY_ALLOC(VEC_PUSH(&table->by_code, abbreviation));
        sorted &= code == table->by_code.count;
    }
    if (!sorted)
        VEC_SORT(&table->by_code, compare_codes);
    TRY(note_skips(table));
    return c.overrun ? dwarf_damaged(file, DEBUG_ABBREV, c.pos, "an abbreviation does not end")
                     : NULL;
}

static inline const struct dwarf_abbreviation *next_entry(const struct dwarf_abbreviations *table,
                                                          struct cursor *c)
{
    uint64_t code = cursor_uleb128(c);
    if (!code)
        return NULL;
    // Compilers number abbreviations from 1, so the search is rare.
    const struct dwarf_abbreviation *all = table->by_code.items;
    if (code <= table->by_code.count && all[code - 1].code == code)
        return &all[code - 1];
    size_t count = COUNT_UP_TO(all, table->by_code.count, code, code);
    if (count && all[count - 1].code == code)
        return &all[count - 1];
    c->overrun = true;
    return NULL;
}

// A string's value is its offset. A block has none that we need.
static inline uint64_t read_value(struct cursor *c, uint8_t encoding)
{
    uint64_t start = c->pos;
    // clang-format off
    switch (encoding) {
    case 0: return 0;
    case 1: return cursor_u8(c);
    case 2: return cursor_u16(c);
    case 3: return cursor_uint(c, 3);
    case 4: return cursor_u32(c);
    case 8: return cursor_u64(c);
    case 16: return cursor_skip(c, 16);
    case ENCODING_ULEB: return cursor_uleb128(c);
    case ENCODING_SLEB: return (uint64_t)cursor_sleb128(c);
    case ENCODING_BLOCK: return cursor_skip(c, cursor_uleb128(c));
    case ENCODING_BLOCK1: return cursor_skip(c, cursor_u8(c));
    case ENCODING_BLOCK2: return cursor_skip(c, cursor_u16(c));
    case ENCODING_BLOCK4: return cursor_skip(c, cursor_u32(c));
    // clang-format on
    case ENCODING_STRING:
        cursor_string(c);
        return start;
    case ENCODING_INDEX_AND_OFFSET: {
        uint64_t index = cursor_uleb128(c);
        return index << 32 | cursor_u32(c);
    }
    default:
        c->overrun = true;
        return 0;
    }
}

static inline struct dwarf_attribute attribute_at(const struct dwarf_abbreviations *table,
                                                  size_t index, struct cursor *c)
{
    struct dwarf_attribute attribute = table->attributes.items[index];
    if (attribute.encoding == ENCODING_INDIRECT) {
        attribute.form = (uint16_t)cursor_uleb128(c);
        attribute.encoding = encoding_of(attribute.form, &table->layout);
    }
    return attribute;
}

static inline void skip_entry(const struct dwarf_abbreviations *table, struct cursor *c,
                              const struct dwarf_abbreviation *abbreviation)
{
    cursor_skip(c, abbreviation->fixed_size);
    for (size_t i = abbreviation->fixed_count; i < abbreviation->attribute_count; i++) {
        uint8_t encoding = attribute_at(table, abbreviation->first_attribute + i, c).encoding;
        if (encoding < ENCODING_ULEB)
            cursor_skip(c, encoding);
        else
            read_value(c, encoding);
    }
}

const struct dwarf_abbreviation *dwarf_next_entry(const struct dwarf_unit *unit, struct cursor *c)
{
    return next_entry(unit->abbreviations, c);
}

void dwarf_skip_entry(const struct dwarf_unit *unit, struct cursor *c,
                      const struct dwarf_abbreviation *abbreviation)
{
    skip_entry(unit->abbreviations, c, abbreviation);
}

void dwarf_read_entry(const struct dwarf_unit *unit, struct cursor *c,
                      const struct dwarf_abbreviation *abbreviation, struct dwarf_entry *entry)
{
    memset(entry->forms, 0, sizeof entry->forms);
    for (size_t i = 0; i < abbreviation->attribute_count; i++) {
        struct dwarf_attribute attribute =
            attribute_at(unit->abbreviations, abbreviation->first_attribute + i, c);
        entry->forms[attribute.field] = attribute.form;
        entry->values[attribute.field] = read_value(c, attribute.encoding) + attribute.constant;
    }
    if (c->overrun)
        memset(entry->forms, 0, sizeof entry->forms);
}

uint64_t dwarf_read_value(const struct dwarf_unit *unit, struct cursor *c, uint16_t form)
{
    return read_value(c, encoding_of(form, &unit->abbreviations->layout));
}

const struct dwarf_abbreviation *dwarf_entry_at(const struct dwarf_unit *unit, uint64_t offset,
                                                struct cursor *c, struct dwarf_entry *entry)
{
    *c = dwarf_cursor(unit, offset);
    const struct dwarf_abbreviation *abbreviation =
        cursor_left(c) ? dwarf_next_entry(unit, c) : NULL;
    if (abbreviation)
        dwarf_read_entry(unit, c, abbreviation, entry);
    else
        memset(entry->forms, 0, sizeof entry->forms);
    return abbreviation;
}

struct error *dwarf_check(const struct dwarf_unit *unit, const struct cursor *c)
{
    if (!c->overrun)
        return NULL;
    return dwarf_damaged(unit->file, DEBUG_INFO, c->pos,
                         "an entry has an unknown code or form, or runs past its unit");
}
