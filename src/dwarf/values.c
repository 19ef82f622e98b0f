// What the values of attributes stand for: strings, addresses, ranges and other entries.
#include "dwarf/dwarf.h"

#include "base/search.h"

#define NO_ADDRESS UINT64_MAX

// UINT64_MAX if the table has no such item.
static uint64_t table_item(struct bytes table, uint64_t index, size_t item_size)
{
    struct cursor c = cursor_at(table, saturating_multiply(index, item_size));
    uint64_t item = item_size == 4 ? cursor_u32(&c) : cursor_u64(&c);
    return c.overrun ? UINT64_MAX : item;
}

const char *dwarf_table_string(const struct dwarf_unit *unit, uint16_t form, uint64_t value)
{
    const struct dwarf_file *file = unit->file;
    switch (form) {
    case DW_FORM_strp:
        return string_at(file->sections[DEBUG_STR], value);
    case DW_FORM_line_strp:
        return string_at(file->sections[DEBUG_LINE_STR], value);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return file->supplement ? string_at(file->supplement->sections[DEBUG_STR], value) : NULL;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return string_at(file->sections[DEBUG_STR],
                         table_item(unit->string_offsets, value, unit->offset_size));
    default:
        return NULL;
    }
}

const char *dwarf_string(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                         enum dwarf_field field)
{
    uint64_t value = dwarf_number(entry, field);
    if (entry->forms[field] == DW_FORM_string)
        return (const char *)unit->file->sections[DEBUG_INFO].data + value;
    return dwarf_table_string(unit, entry->forms[field], value);
}

static uint64_t indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
    return table_item(unit->addresses, index, sizeof(uint64_t));
}

bool dwarf_address(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                   enum dwarf_field field, uint64_t *address)
{
    uint64_t value = dwarf_number(entry, field);
    switch (entry->forms[field]) {
    case DW_FORM_addr:
        *address = value;
        return true;
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        *address = indexed_address(unit, value);
        return true;
    case DW_FORM_LLVM_addrx_offset:
        *address = saturating_add(indexed_address(unit, value >> 32), (uint32_t)value);
        return true;
    default:
        return false;
    }
}

uint64_t dwarf_low_pc(const struct dwarf_unit *unit, const struct dwarf_entry *entry)
{
    uint64_t address;
    return dwarf_address(unit, entry, FIELD_LOW_PC, &address) ? address : NO_ADDRESS;
}

static bool add_range(address_ranges *out, uint64_t start, uint64_t end)
{
    return start >= end || VEC_PUSH(out, (struct address_range){start, end});
}

// Before DWARF 5: pairs of offsets from a base, up to (0, 0). A pair (-1, address) sets the base.
static struct error *read_range_pairs(const struct dwarf_unit *unit, uint64_t offset,
                                      address_ranges *out)
{
    struct cursor c = cursor_at(unit->ranges, offset);
    uint64_t base = unit->base_address;
    for (;;) {
        uint64_t start = cursor_u64(&c);
        uint64_t end = cursor_u64(&c);
        if (c.overrun)
            return dwarf_damaged(unit->file, DEBUG_RANGES, offset, "a range list does not end");
        if (!start && !end)
            return NULL;
        if (start == NO_ADDRESS)
            base = end;
        else
            TRY_ALLOC(add_range(out, saturating_add(base, start), saturating_add(base, end)));
    }
}

// An item that only sets the base gives an empty range.
static struct address_range read_range_item(const struct dwarf_unit *unit, struct cursor *c,
                                            uint8_t kind, uint64_t *base)
{
    struct address_range range = {0};
    switch (kind) {
    case DW_RLE_base_addressx:
        *base = indexed_address(unit, cursor_uleb128(c));
        break;
    case DW_RLE_base_address:
        *base = cursor_u64(c);
        break;
    case DW_RLE_startx_endx:
        range.start = indexed_address(unit, cursor_uleb128(c));
        range.end = indexed_address(unit, cursor_uleb128(c));
        break;
    case DW_RLE_startx_length:
        range.start = indexed_address(unit, cursor_uleb128(c));
        range.end = saturating_add(range.start, cursor_uleb128(c));
        break;
    case DW_RLE_offset_pair:
        range.start = saturating_add(*base, cursor_uleb128(c));
        range.end = saturating_add(*base, cursor_uleb128(c));
        break;
    case DW_RLE_start_end:
        range.start = cursor_u64(c);
        range.end = cursor_u64(c);
        break;
    case DW_RLE_start_length:
        range.start = cursor_u64(c);
        range.end = saturating_add(range.start, cursor_uleb128(c));
        break;
    default:
        c->overrun = true;
    }
    return range;
}

static struct error *read_range_list(const struct dwarf_unit *unit, uint64_t offset,
                                     address_ranges *out)
{
    struct cursor c = cursor_at(unit->range_lists, offset);
    uint64_t base = unit->base_address;
    for (uint8_t kind; (kind = cursor_u8(&c)) != DW_RLE_end_of_list;) {
        struct address_range range = read_range_item(unit, &c, kind, &base);
        TRY_ALLOC(add_range(out, range.start, range.end));
    }
    return c.overrun
               ? dwarf_damaged(unit->file, DEBUG_RNGLISTS, offset, "a range list does not end")
               : NULL;
}

struct error *dwarf_ranges(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                           address_ranges *out)
{
    out->count = 0;
    if (entry->forms[FIELD_LOW_PC] && entry->forms[FIELD_HIGH_PC]) {
        uint64_t start = dwarf_low_pc(unit, entry);
        uint64_t end;
        if (!dwarf_address(unit, entry, FIELD_HIGH_PC, &end))
            end = saturating_add(start, entry->values[FIELD_HIGH_PC]);
        TRY_ALLOC(add_range(out, start, end));
        return NULL;
    }
    if (!entry->forms[FIELD_RANGES])
        return NULL;
    uint64_t offset = entry->values[FIELD_RANGES];
    if (unit->version < 5)
        return read_range_pairs(unit, offset, out);
    if (entry->forms[FIELD_RANGES] == DW_FORM_rnglistx) {
        struct bytes offsets = bytes_from(unit->range_lists, unit->range_lists_base);
        offset =
            saturating_add(unit->range_lists_base, table_item(offsets, offset, unit->offset_size));
    }
    return read_range_list(unit, offset, out);
}

static const struct dwarf_unit *unit_holding(const struct dwarf_file *file, uint64_t offset)
{
    size_t count = file ? COUNT_UP_TO(file->units.items, file->units.count, start, offset) : 0;
    return count ? &file->units.items[count - 1] : NULL;
}

struct dwarf_place dwarf_reference(const struct dwarf_unit *unit, const struct dwarf_entry *entry)
{
    enum dwarf_field field = entry->forms[FIELD_ORIGIN] ? FIELD_ORIGIN : FIELD_SPECIFICATION;
    uint64_t offset = dwarf_number(entry, field);
    switch (entry->forms[field]) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        offset = saturating_add(unit->start, offset);
        break;
    case DW_FORM_ref_addr:
        unit = unit_holding(unit->file, offset);
        break;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        unit = unit_holding(unit->file->supplement, offset);
        break;
    default:
        unit = NULL;
    }
    return (struct dwarf_place){unit, offset};
}

// Reads the entry that `entry` takes its missing attributes from into `target`, which may be the
// same, and returns its unit. NULL if there is none.
static const struct dwarf_unit *follow(const struct dwarf_unit *unit,
                                       const struct dwarf_entry *entry, struct dwarf_entry *target)
{
    struct dwarf_place to = dwarf_reference(unit, entry);
    struct cursor c;
    return to.unit && dwarf_entry_at(to.unit, to.offset, &c, target) ? to.unit : NULL;
}

struct dwarf_declaration dwarf_declaration(const struct dwarf_unit *unit,
                                           const struct dwarf_entry *entry)
{
    struct dwarf_declaration found = {0};
    const char *plain_name = NULL;
    bool has_linkage_name = false;
    bool has_line = false;
    struct dwarf_entry next;
    for (int step = 0; unit && step < MAX_REFERENCE_CHAIN; step++) {
        if (!has_linkage_name && entry->forms[FIELD_LINKAGE_NAME]) {
            has_linkage_name = true;
            found.name = dwarf_string(unit, entry, FIELD_LINKAGE_NAME);
        }
        if (!has_linkage_name && !plain_name)
            plain_name = dwarf_string(unit, entry, FIELD_NAME);
        if (!has_line && entry->forms[FIELD_DECL_LINE]) {
            has_line = true;
            found.line = (uint32_t)entry->values[FIELD_DECL_LINE];
        }
        if (has_linkage_name && has_line)
            break;
        unit = follow(unit, entry, &next);
        entry = &next;
    }
    if (!has_linkage_name)
        found.name = plain_name;
    if (found.name && !*found.name)
        found.name = NULL;
    return found;
}

void dwarf_declaring_file(const struct dwarf_unit *unit, const struct dwarf_entry *entry,
                          struct buffer *out)
{
    struct dwarf_entry at = *entry;
    for (int step = 0; unit && !at.forms[FIELD_DECL_FILE] && step < MAX_REFERENCE_CHAIN; step++)
        unit = follow(unit, &at, &at);
    if (unit && at.forms[FIELD_DECL_FILE])
        dwarf_file_path(unit, at.values[FIELD_DECL_FILE], out);
}
