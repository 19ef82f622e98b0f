// Finds the units of a file, and the tables that each one's attributes index.
//
//     unit, to DWARF 4 = length version:u16 abbreviations:offset address_size:u8 entry*
//     unit, DWARF 5    = length version:u16 type:u8 address_size:u8 abbreviations:offset
//                        [split_id:u64 | signature:u64 type_entry:offset] entry*
#include "dwarf/dwarf.h"

#include "base/map.h"
#include "base/parallel.h"

#include <inttypes.h>

// Each section's name in a binary, and in a split file.
static const char *const section_names[DEBUG_SECTION_COUNT][2] = {
    [DEBUG_INFO] = {".debug_info", ".debug_info.dwo"},
    [DEBUG_STR] = {".debug_str", ".debug_str.dwo"},
    [DEBUG_LINE] = {".debug_line", ".debug_line.dwo"},
    [DEBUG_ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo"},
    [DEBUG_LINE_STR] = {".debug_line_str", ".debug_line_str.dwo"},
    [DEBUG_STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo"},
    [DEBUG_ADDR] = {".debug_addr", ".debug_addr.dwo"},
    [DEBUG_RANGES] = {".debug_ranges", ".debug_ranges.dwo"},
    [DEBUG_RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo"},
};

// Where a package (.dwp) keeps one unit's share of each table. All zero outside a package.
struct contribution {
    uint32_t abbreviations, string_offsets, range_lists;
};

DEFINE_MAP(contribution_map, uint64_t, struct contribution) // By the unit's offset.
DEFINE_MAP(layout_set, struct dwarf_layout, bool)

struct loader {
    struct dwarf_file *file;
    struct contribution_map contributions;
    struct layout_set layouts;
};

struct error *dwarf_damaged(const struct dwarf_file *file, enum dwarf_section section,
                            uint64_t offset, const char *problem)
{
    return elf_damaged(file->elf, section_names[section][file->is_split], offset, problem);
}

uint8_t dwarf_enter(struct cursor *c)
{
    uint64_t length = cursor_u32(c);
    uint8_t offset_size = length == UINT32_MAX ? 8 : 4;
    if (offset_size == 8)
        length = cursor_u64(c);
    if (length > cursor_left(c))
        c->overrun = true;
    else
        c->size = c->pos + length;
    return offset_size;
}

static struct error *load_section(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct dwarf_file *file = context;
    TRY(elf_load_named(file->elf, section_names[index][file->is_split], &file->sections[index]));
    if (index == DEBUG_STR || index == DEBUG_LINE_STR)
        file->sections[index] = terminated_strings(file->sections[index]);
    return NULL;
}

// index = version:u32 columns:u32 rows:u32 slots:u32 id:u64[slots] row:u32[slots]
//         section:u32[columns] offset:u32[rows][columns] size:u32[rows][columns]
static struct error *read_package_index(struct loader *loader)
{
    const struct elf_file *elf = loader->file->elf;
    struct bytes index;
    TRY(elf_load_named(elf, ".debug_cu_index", &index));
    if (!index.size)
        return NULL;
    struct cursor c = cursor_at(index, 0);
    uint32_t version = cursor_u32(&c);
    uint64_t columns = cursor_u32(&c);
    uint32_t rows = cursor_u32(&c);
    cursor_skip(&c, (uint64_t)cursor_u32(&c) * 12);
    struct bytes headings = cursor_bytes(&c, columns * 4);
    for (uint32_t row = 0; row < rows && columns && !c.overrun; row++) {
        uint32_t offsets[DW_SECT_RNGLISTS + 1] = {0};
        for (struct cursor heading = cursor_at(headings, 0); cursor_left(&heading);) {
            uint32_t section = cursor_u32(&heading);
            offsets[section < COUNT_OF(offsets) ? section : 0] = cursor_u32(&c);
        }
        struct contribution_map_entry *entry =
            contribution_map_put(&loader->contributions, offsets[DW_SECT_INFO]);
        TRY_ALLOC(entry);
        entry->value = (struct contribution){offsets[DW_SECT_ABBREV], offsets[DW_SECT_STR_OFFSETS],
                                             version >= 5 ? offsets[DW_SECT_RNGLISTS] : 0};
    }
    return c.overrun ? elf_damaged(elf, ".debug_cu_index", c.pos, "the index ends early") : NULL;
}

// A split unit has no base attributes: its tables start right after their headers.
static void place_split_tables(struct dwarf_unit *unit, struct contribution share)
{
    const struct bytes *sections = unit->file->sections;
    uint64_t length_size = unit->offset_size == 8 ? 12 : 4;
    uint64_t strings_header = unit->version >= 5 ? length_size + 4 : 0;
    unit->string_offsets =
        bytes_from(sections[DEBUG_STR_OFFSETS], share.string_offsets + strings_header);
    unit->range_lists = bytes_from(sections[DEBUG_RNGLISTS], share.range_lists);
    unit->range_lists_base = length_size + 8;
}

// `c` is just after the unit's length.
static struct error *add_unit(struct loader *loader, struct cursor *c, struct dwarf_unit *unit)
{
    struct dwarf_file *file = loader->file;
    uint16_t version = cursor_u16(c);
    uint8_t type = version >= 5 ? cursor_u8(c) : DW_UT_compile;
    uint8_t address_size = version >= 5 ? cursor_u8(c) : 0;
    uint64_t table_offset = cursor_uint(c, unit->offset_size);
    if (version < 5)
        address_size = cursor_u8(c);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = cursor_u64(c);
    if (c->overrun)
        return dwarf_damaged(file, DEBUG_INFO, unit->start, "a unit ends early");
    if (version < 2 || version > 5)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: .debug_info+0x%" PRIx64 ": DWARF version %u is not one of 2 to 5; "
                         "build with -gdwarf-5",
                         file->elf->path, unit->start, version);
    // A kernel's 16-bit and 32-bit start-up code has shorter addresses, and is never sampled.
    if (type == DW_UT_type || type == DW_UT_split_type || address_size != 8)
        return NULL;

    unit->version = (uint8_t)version;
    unit->root = c->pos;
    unit->end = c->size;
    const struct contribution_map_entry *listed =
        contribution_map_find(&loader->contributions, unit->start);
    struct contribution share = listed ? listed->value : (struct contribution){0};
    if (file->is_split)
        place_split_tables(unit, share);
    struct dwarf_layout layout = {table_offset + share.abbreviations, unit->offset_size,
                                  version == 2 ? address_size : unit->offset_size};
    struct layout_set_entry *entry = layout_set_put(&loader->layouts, layout);
    TRY_ALLOC(entry);
    unit->table_index = (uint32_t)(entry - loader->layouts.items);
    TRY_ALLOC(VEC_PUSH(&file->units, *unit));
    return NULL;
}

static struct error *list_units(struct loader *loader)
{
    struct dwarf_file *file = loader->file;
    if (file->is_split)
        TRY(read_package_index(loader));
    struct bytes info = file->sections[DEBUG_INFO];
    for (uint64_t start = 0; start < info.size;) {
        struct cursor c = cursor_at(info, start);
        struct dwarf_unit unit = {.start = start, .file = file, .offset_size = dwarf_enter(&c)};
        if (c.overrun || cursor_left(&c)) // An empty unit is padding.
            TRY(add_unit(loader, &c, &unit));
        start = c.size;
    }
    TRY_ALLOC(VEC_RESIZE(&file->tables, loader->layouts.count));
    for (size_t i = 0; i < loader->layouts.count; i++)
        file->tables.items[i].layout = loader->layouts.items[i].key;
    return NULL;
}

static struct error *read_table(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct dwarf_file *file = context;
    return dwarf_read_abbreviations(file, &file->tables.items[index]);
}

static struct error *read_root(struct dwarf_file *file, struct dwarf_unit *unit)
{
    unit->abbreviations = &file->tables.items[unit->table_index];
    struct cursor c;
    struct dwarf_entry root;
    dwarf_entry_at(unit, unit->root, &c, &root);
    TRY(dwarf_check(unit, &c));
    if (root.forms[FIELD_DWO_ID])
        unit->split_id = root.values[FIELD_DWO_ID];
    if (file->is_split)
        return NULL;

    const struct bytes *sections = file->sections;
    unit->string_offsets =
        bytes_from(sections[DEBUG_STR_OFFSETS], dwarf_number(&root, FIELD_STR_OFFSETS_BASE));
    unit->addresses = bytes_from(sections[DEBUG_ADDR], dwarf_number(&root, FIELD_ADDR_BASE));
    unit->ranges = sections[DEBUG_RANGES];
    unit->split_ranges_base = dwarf_number(&root, FIELD_RANGES_BASE);
    unit->range_lists = sections[DEBUG_RNGLISTS];
    unit->range_lists_base = dwarf_number(&root, FIELD_RNGLISTS_BASE);
    unit->base_address = root.forms[FIELD_LOW_PC] ? dwarf_low_pc(unit, &root) : 0;
    unit->is_assembly = dwarf_number(&root, FIELD_LANGUAGE) == DW_LANG_Mips_Assembler;
    unit->has_lines = root.forms[FIELD_STMT_LIST];
    unit->lines_offset = dwarf_number(&root, FIELD_STMT_LIST);
    unit->split_name = dwarf_string(unit, &root, FIELD_DWO_NAME);
    if (unit->split_name)
        unit->directory = dwarf_string(unit, &root, FIELD_COMP_DIR);
    return NULL;
}

struct error *dwarf_file_load(struct dwarf_file *file, unsigned threads)
{
    const struct elf_section *info =
        elf_find_section(file->elf, section_names[DEBUG_INFO][file->is_split]);
    bool slow_to_load = info && elf_needs_copy(info);
    TRY(parallel_for(slow_to_load ? threads : 1, DEBUG_SECTION_COUNT, load_section, file));

    struct loader loader = {.file = file};
    struct error *error = list_units(&loader);
    contribution_map_deinit(&loader.contributions);
    layout_set_deinit(&loader.layouts);
    TRY(error);

    TRY(parallel_for(threads, file->tables.count, read_table, file));
    for (size_t i = 0; i < file->units.count; i++)
        TRY(read_root(file, &file->units.items[i]));
    return NULL;
}

void dwarf_file_deinit(struct dwarf_file *file)
{
    for (size_t i = 0; i < file->units.count; i++)
        line_index_free(file->units.items[i].line_index);
    for (size_t i = 0; i < file->tables.count; i++) {
        VEC_FREE(&file->tables.items[i].by_code);
        VEC_FREE(&file->tables.items[i].attributes);
        VEC_FREE(&file->tables.items[i].skips);
    }
    VEC_FREE(&file->units);
    VEC_FREE(&file->tables);
}
