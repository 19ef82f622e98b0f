// Line tables. A table is a program for a small machine that emits rows, in sequences of ascending
// addresses, and it can only be run forwards. We run a unit's program once, and keep the machine's
// state at every 32nd row. A function's rows then come from running it on from the nearest of these
// bookmarks, so the rows of the functions that were not sampled are never stored.
#include "dwarf/dwarf.h"

#include "base/search.h"

enum { ROWS_PER_BOOKMARK = 32, FIRST_LINE = 1 };

// The machine, just after it has emitted a row.
struct bookmark {
    uint64_t address;
    uint32_t line, discriminator;
    uint64_t position;
};

struct sequence {
    uint64_t start, end;
    size_t first_bookmark, bookmark_count;
};

struct line_index {
    struct line_header header;
    struct {
        uint16_t address;
        int16_t line;
    } steps[256];                   // What each special opcode adds.
    VEC(struct sequence) sequences; // Sorted by end.
    VEC(struct bookmark) bookmarks;
};

enum outcome { ROW, END_OF_SEQUENCE, END_OF_TABLE };

// header = length version:u16 [address_size:u8 selector_size:u8] header_length:offset
//          instruction_size:u8 [operations:u8] is_stmt:u8 line_base:i8 line_range:u8
//          opcode_base:u8 operand_count:u8[opcode_base - 1] directories files
bool dwarf_line_header(const struct dwarf_unit *unit, struct line_header *header)
{
    struct cursor table = cursor_at(unit->file->sections[DEBUG_LINE], unit->lines_offset);
    uint8_t offset_size = dwarf_enter(&table);
    header->version = cursor_u16(&table);
    cursor_skip(&table, header->version >= 5 ? 2 : 0);
    struct cursor c = cursor_at(cursor_bytes(&table, cursor_uint(&table, offset_size)), 0);
    header->instruction_size = cursor_u8(&c);
    cursor_skip(&c, header->version >= 4 ? 2 : 1);
    header->line_base = (cursor_u8(&c) ^ 0x80) - 0x80;
    header->line_range = cursor_u8(&c);
    header->opcode_base = cursor_u8(&c);
    header->operand_counts = cursor_bytes(&c, header->opcode_base - 1U);
    header->paths = c;
    header->program = table;
    return !c.overrun && header->version >= 2 && header->version <= 5 && header->line_range;
}

static void tabulate_steps(struct line_index *index)
{
    const struct line_header *header = &index->header;
    for (int opcode = header->opcode_base; opcode < 256; opcode++) {
        int step = opcode - header->opcode_base;
        index->steps[opcode].address =
            (uint16_t)(step / header->line_range * header->instruction_size);
        index->steps[opcode].line = (int16_t)(header->line_base + step % header->line_range);
    }
}

// True at the end of a sequence.
static inline bool run_extended(struct cursor *c, struct line_row *row)
{
    struct cursor operation = cursor_at(cursor_bytes(c, cursor_uleb128(c)), 0);
    uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_set_address)
        row->address = cursor_u64(&operation);
    else if (opcode == DW_LNE_set_discriminator)
        row->discriminator = (uint32_t)cursor_uleb128(&operation);
    return opcode == DW_LNE_end_sequence;
}

static inline enum outcome next_row(const struct line_index *index, struct cursor *c,
                                    struct line_row *row)
{
    row->discriminator = 0;
    while (cursor_left(c)) {
        uint8_t opcode = cursor_u8(c);
        if (opcode >= index->header.opcode_base) {
            row->address += index->steps[opcode].address;
            row->line += (uint32_t)index->steps[opcode].line;
            return ROW;
        }
        switch (opcode) {
        case DW_LNS_extended:
            if (run_extended(c, row))
                return END_OF_SEQUENCE;
            break;
        case DW_LNS_copy:
            return ROW;
        case DW_LNS_advance_pc:
            row->address += cursor_uleb128(c) * index->header.instruction_size;
            break;
        case DW_LNS_advance_line:
            row->line += (uint32_t)cursor_sleb128(c);
            break;
        case DW_LNS_const_add_pc:
            row->address += index->steps[255].address;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += cursor_u16(c);
            break;
        default:
            for (int left = index->header.operand_counts.data[opcode - 1]; left; left--)
                cursor_uleb128(c);
        }
    }
    return END_OF_TABLE;
}

// Runs one sequence, and keeps it if it is of live code. False if memory ran out.
__attribute__((flatten)) static bool index_sequence(struct line_index *index, struct cursor *rest,
                                                    uint64_t code_start)
{
    struct cursor c = *rest;
    struct line_row row = {.line = FIRST_LINE};
    struct sequence sequence = {.first_bookmark = index->bookmarks.count};
    enum outcome outcome;
    for (size_t rows = 0; (outcome = next_row(index, &c, &row)) == ROW; rows++) {
        if (rows % ROWS_PER_BOOKMARK)
            continue;
        if (!sequence.bookmark_count++)
            sequence.start = row.address;
        if (!VEC_PUSH(&index->bookmarks,
                      (struct bookmark){row.address, row.line, row.discriminator, c.pos}))
            return false;
    }
    *rest = c;
    sequence.end = row.address;
    if (outcome == END_OF_SEQUENCE && sequence.bookmark_count && code_start <= sequence.start &&
        sequence.start < sequence.end)
        return VEC_PUSH(&index->sequences, sequence);
    index->bookmarks.count = sequence.first_bookmark;
    return true;
}

static int compare_sequences(const void *left, const void *right)
{
    const struct sequence *a = left;
    const struct sequence *b = right;
    return a->end != b->end ? COMPARE(a->end, b->end)
                            : COMPARE(a->first_bookmark, b->first_bookmark);
}

static struct error *build_index(const struct dwarf_unit *unit, uint64_t code_start,
                                 struct line_index *index)
{
    if (!unit->has_lines)
        return NULL;
    if (!dwarf_line_header(unit, &index->header))
        return dwarf_damaged(unit->file, DEBUG_LINE, unit->lines_offset,
                             "the header is missing or wrong");
    tabulate_steps(index);
    struct cursor c = index->header.program;
    while (cursor_left(&c))
        TRY_ALLOC(index_sequence(index, &c, code_start));
    VEC_SORT(&index->sequences, compare_sequences);
    return c.overrun ? dwarf_damaged(unit->file, DEBUG_LINE, c.pos, "the table ends early") : NULL;
}

void line_index_free(struct line_index *index)
{
    if (!index)
        return;
    VEC_FREE(&index->sequences);
    VEC_FREE(&index->bookmarks);
    free(index);
}

// Threads that race here each build the index, and the first to finish publishes it.
static struct error *ensure_index(struct dwarf_unit *unit, uint64_t code_start)
{
    if (unit->line_index)
        return NULL;
    struct line_index *index = calloc(1, sizeof *index);
    TRY_ALLOC(index);
    struct error *error = build_index(unit, code_start, index);
    struct line_index *none = NULL;
    if (error || !atomic_compare_exchange_strong(&unit->line_index, &none, index))
        line_index_free(index);
    return error;
}

// Of several rows at one address, the last holds.
static bool add_row(line_rows *out, struct line_row row)
{
    if (out->count && VEC_LAST(out).address >= row.address)
        row.address = out->items[--out->count].address;
    return VEC_PUSH(out, row);
}

// The last bookmarked row at or before `address`, or else the first. `*c` stands after it.
static struct line_row resume_at(const struct line_index *index, const struct sequence *sequence,
                                 uint64_t address, struct cursor *c)
{
    const struct bookmark *bookmarks = index->bookmarks.items + sequence->first_bookmark;
    size_t before = COUNT_UP_TO(bookmarks, sequence->bookmark_count, address, address);
    const struct bookmark *from = &bookmarks[MAX(before, 1) - 1];
    *c = index->header.program;
    c->pos = from->position;
    return (struct line_row){from->address, from->line, from->discriminator};
}

// `part` lies within the sequence.
__attribute__((flatten)) static bool add_rows(const struct line_index *index,
                                              const struct sequence *sequence,
                                              struct address_range part, line_rows *out)
{
    struct cursor c;
    struct line_row row = resume_at(index, sequence, part.start, &c);
    do {
        if (!add_row(out,
                     (struct line_row){MAX(row.address, part.start), row.line, row.discriminator}))
            return false;
    } while (next_row(index, &c, &row) == ROW && row.address < part.end);
    return true;
}

struct error *dwarf_lines(struct dwarf_unit *unit, uint64_t code_start, struct address_range range,
                          line_rows *out)
{
    TRY(ensure_index(unit, code_start));
    const struct line_index *index = unit->line_index;
    for (uint64_t at = range.start; at < range.end;) {
        TRY_ALLOC(add_row(out, (struct line_row){.address = at}));
        size_t ended = COUNT_UP_TO(index->sequences.items, index->sequences.count, end, at);
        if (ended == index->sequences.count)
            break;
        const struct sequence *sequence = &index->sequences.items[ended];
        struct address_range part = {MAX(at, sequence->start), MIN(range.end, sequence->end)};
        if (part.start < part.end)
            TRY_ALLOC(add_rows(index, sequence, part, out));
        at = part.end;
    }
    return NULL;
}

struct error *dwarf_line_of_view(struct dwarf_unit *unit, uint64_t code_start, uint64_t address,
                                 uint64_t view, uint32_t *line)
{
    *line = 0;
    TRY(ensure_index(unit, code_start));
    const struct line_index *index = unit->line_index;
    size_t ended = COUNT_UP_TO(index->sequences.items, index->sequences.count, end, address);
    if (ended == index->sequences.count)
        return NULL;
    struct cursor c;
    struct line_row row = resume_at(index, &index->sequences.items[ended], address - 1, &c);
    do {
        if (row.address == address && !view--)
            *line = row.line;
    } while (next_row(index, &c, &row) == ROW && row.address <= address);
    return NULL;
}
