// The source positions of one range of a function, from its inlined calls and its line table.
//
// Each inlined call lays its addresses over those of its caller, and the result is cut again
// wherever the line changes:
//
//     main        |-------------------------|
//     f, inlined        |---------|
//     lines       | 10  | 3  | 4  | 11      |
//     spans       |main | f  | f  | main    |
#include "binary/internal.h"

enum { LINE_OFFSET_MASK = 0xffff };

#define NO_FRAME UINT32_MAX

// The function itself, or a call inlined in it.
struct inline_frame {
    const struct name *name; // NULL if it or a caller has none: its code counts at `call_site`.
    uint32_t caller;         // The nearest one with a name.
    uint32_t first_line;
    struct location call_site;
    uint64_t entry_offset;
    bool is_used; // It or a callee has code in the range.
    const struct scope *scope;
};

// A stretch that belongs to one frame, unless a later stretch starts within it.
struct frame_stretch {
    uint64_t start, end;
    uint32_t frame;
};

struct callee {
    const struct name *name;
    uint32_t first_line;
};

struct origin_reference {
    uint64_t form, value;
};

DEFINE_MAP(callee_map, struct origin_reference, struct callee)

struct span_reader {
    struct binary *binary;
    struct range_state *state;
    bool needs_lines;
    const struct dwarf_unit *unit;
    VEC(struct inline_frame) frames;
    VEC(uint32_t) open_frames;           // That of each entry whose children are being read.
    VEC(struct frame_stretch) stretches; // By start.
    struct callee_map callees;
    address_ranges ranges;
    line_rows rows;
    VEC(struct source_span) spans;
};

static bool put_stretch(struct span_reader *reader, struct frame_stretch stretch)
{
    size_t count = reader->stretches.count;
    size_t at = COUNT_UP_TO(reader->stretches.items, count, start, stretch.start);
    if (at && reader->stretches.items[at - 1].start == stretch.start) {
        reader->stretches.items[at - 1] = stretch;
        return true;
    }
    if (!VEC_PUSH(&reader->stretches, stretch))
        return false;
    struct frame_stretch *items = reader->stretches.items;
    memmove(items + at + 1, items + at, (count - at) * sizeof *items);
    items[at] = stretch;
    return true;
}

// Lays `top` over the stretch that holds its start, which goes on after it.
static bool lay_over(struct span_reader *reader, struct frame_stretch top)
{
    size_t before = COUNT_UP_TO(reader->stretches.items, reader->stretches.count, start, top.start);
    if (before) {
        struct frame_stretch *under = &reader->stretches.items[before - 1];
        struct frame_stretch rest = {top.end, under->end, under->frame};
        under->end = MIN(under->end, top.start);
        if (rest.start < rest.end && !put_stretch(reader, rest))
            return false;
    }
    return put_stretch(reader, top);
}

static struct error *add_frame(struct span_reader *reader, const struct dwarf_entry *entry,
                               struct inline_frame frame)
{
    uint32_t index = (uint32_t)reader->frames.count;
    TRY_ALLOC(VEC_PUSH(&reader->frames, frame));
    TRY(dwarf_ranges(reader->unit, entry, &reader->ranges));
    const struct function_range *whole = &reader->state->range;
    for (size_t i = 0; i < reader->ranges.count; i++) {
        struct address_range range = reader->ranges.items[i];
        struct frame_stretch stretch = {MAX(range.start, whole->start), MIN(range.end, whole->end),
                                        index};
        if (stretch.start < stretch.end)
            TRY_ALLOC(lay_over(reader, stretch));
    }
    return NULL;
}

static struct error *read_callee(struct span_reader *reader, const struct dwarf_entry *entry,
                                 struct callee *out)
{
    struct dwarf_declaration declaration = dwarf_declaration(reader->unit, entry);
    *out = (struct callee){.first_line = declaration.line};
    if (declaration.name) {
        out->name = binary_intern(reader->binary, declaration.name, strlen(declaration.name));
        TRY_ALLOC(out->name);
    }
    return NULL;
}

// A function tends to inline the same few callees many times.
static struct error *find_callee(struct span_reader *reader, const struct dwarf_entry *entry,
                                 struct callee *out)
{
    if (!entry->forms[FIELD_ORIGIN] || entry->forms[FIELD_DECL_LINE])
        return read_callee(reader, entry, out);
    struct origin_reference origin = {entry->forms[FIELD_ORIGIN], entry->values[FIELD_ORIGIN]};
    struct callee_map_entry *known = callee_map_put(&reader->callees, origin);
    TRY_ALLOC(known);
    if (!known->value.name)
        TRY(read_callee(reader, entry, &known->value));
    *out = known->value;
    return NULL;
}

static struct location locate(const struct inline_frame *frame, uint64_t line,
                              uint64_t discriminator)
{
    return (struct location){(uint32_t)(line - frame->first_line) & LINE_OFFSET_MASK,
                             (uint32_t)discriminator};
}

static struct error *add_inlined_call(struct span_reader *reader, const struct dwarf_entry *entry,
                                      uint64_t entry_offset, uint32_t caller)
{
    struct inline_frame outer = reader->frames.items[caller];
    if (!outer.name)
        return add_frame(reader, entry, outer);
    struct callee callee;
    TRY(find_callee(reader, entry, &callee));
    if (!callee.name)
        reader->state->has_nameless_frame = true;
    struct location call_site = locate(&outer, dwarf_number(entry, FIELD_CALL_LINE),
                                       dwarf_number(entry, FIELD_DISCRIMINATOR));
    return add_frame(reader, entry,
                     (struct inline_frame){.name = callee.name,
                                           .caller = caller,
                                           .first_line = callee.first_line,
                                           .call_site = call_site,
                                           .entry_offset = entry_offset});
}

// Reads one entry below the function's.
static struct error *read_child(struct span_reader *reader, struct cursor *c)
{
    uint64_t offset = c->pos;
    const struct dwarf_abbreviation *abbreviation = dwarf_next_entry(reader->unit, c);
    if (!abbreviation) {
        reader->open_frames.count--;
        return NULL;
    }
    // A function inside a function has ranges of its own.
    uint32_t frame =
        abbreviation->tag == DW_TAG_subprogram ? NO_FRAME : VEC_LAST(&reader->open_frames);
    if (abbreviation->tag == DW_TAG_inlined_subroutine && frame != NO_FRAME) {
        struct dwarf_entry entry;
        dwarf_read_entry(reader->unit, c, abbreviation, &entry);
        TRY(add_inlined_call(reader, &entry, offset, frame));
        frame = (uint32_t)reader->frames.count - 1;
    } else {
        dwarf_skip_entry(reader->unit, c, abbreviation);
    }
    if (abbreviation->has_children)
        TRY_ALLOC(VEC_PUSH(&reader->open_frames, frame));
    return NULL;
}

static struct error *read_frames(struct span_reader *reader)
{
    struct cursor c;
    struct dwarf_entry entry;
    const struct dwarf_abbreviation *abbreviation =
        dwarf_entry_at(reader->unit, reader->state->entry_offset, &c, &entry);
    struct callee self;
    TRY(read_callee(reader, &entry, &self));
    if (!self.first_line && !reader->unit->is_assembly)
        reader->state->has_only_line_tables = true;
    const struct name *name = self.name ? self.name : reader->state->range.function->name;
    TRY(add_frame(reader, &entry,
                  (struct inline_frame){.name = name,
                                        .caller = NO_FRAME,
                                        .first_line = self.first_line,
                                        .entry_offset = reader->state->entry_offset}));
    if (abbreviation->has_children)
        TRY_ALLOC(VEC_PUSH(&reader->open_frames, 0));
    while (reader->open_frames.count && cursor_left(&c))
        TRY(read_child(reader, &c));
    return dwarf_check(reader->unit, &c);
}

// A function in many pieces has few of its frames in any one, so only those become scopes.
static struct error *make_scopes(struct span_reader *reader)
{
    struct inline_frame *frames = reader->frames.items;
    size_t used = 0;
    for (size_t i = 0; i < reader->stretches.count; i++) {
        uint32_t at = reader->stretches.items[i].frame;
        for (; at != NO_FRAME && !frames[at].is_used; at = frames[at].caller) {
            frames[at].is_used = true;
            used++;
        }
    }
    struct dwarf_scope *next = binary_alloc(reader->binary, used, sizeof *next);
    TRY_ALLOC(next);
    for (size_t i = 0; i < reader->frames.count; i++) {
        struct inline_frame *frame = &frames[i];
        if (!frame->is_used)
            continue;
        const struct scope *caller = i ? frames[frame->caller].scope : NULL;
        struct scope scope = {caller, frame->name, frame->call_site,
                              caller ? caller->depth + 1 : 0};
        *next = (struct dwarf_scope){scope, reader->unit, frame->entry_offset};
        frame->scope = &next++->scope;
    }
    return NULL;
}

static bool add_span(struct span_reader *reader, struct source_span span)
{
    if (reader->spans.count && VEC_LAST(&reader->spans).scope == span.scope &&
        location_equal(VEC_LAST(&reader->spans).at, span.at))
        return true;
    return VEC_PUSH(&reader->spans, span);
}

static struct error *cut_into_spans(struct span_reader *reader)
{
    const struct function_range *whole = &reader->state->range;
    const struct frame_stretch *stretch = reader->stretches.items;
    const struct line_row *row = reader->rows.items;
    for (uint64_t at = whole->start; at < whole->end;) {
        const struct inline_frame *frame = &reader->frames.items[stretch->frame];
        struct source_span span = {.start = at};
        if (at < stretch->end && frame->name)
            span = (struct source_span){at, frame->scope,
                                        locate(frame, row->line, row->discriminator)};
        else if (at < stretch->end)
            span = (struct source_span){at, frame->scope->caller, frame->call_site};
        TRY_ALLOC(add_span(reader, span));

        uint64_t next_stretch =
            stretch == &VEC_LAST(&reader->stretches) ? UINT64_MAX : stretch[1].start;
        uint64_t next_row = row == &VEC_LAST(&reader->rows) ? UINT64_MAX : row[1].address;
        at = MIN(MIN(next_stretch, next_row), at < stretch->end ? stretch->end : UINT64_MAX);
        stretch += at == next_stretch;
        row += at == next_row;
    }
    return NULL;
}

static struct error *read_spans(struct span_reader *reader)
{
    struct dwarf_unit *unit = reader->state->unit;
    const struct function_range *whole = &reader->state->range;
    if (!unit) {
        TRY_ALLOC(add_span(reader, (struct source_span){.start = whole->start}));
        return NULL;
    }
    reader->unit = dwarf_entries_of(unit);
    TRY(read_frames(reader));
    if (reader->needs_lines)
        TRY(dwarf_lines(unit, reader->binary->info.code_start,
                        (struct address_range){whole->start, whole->end}, &reader->rows));
    else
        TRY_ALLOC(VEC_PUSH(&reader->rows, (struct line_row){.address = whole->start}));
    TRY(make_scopes(reader));
    return cut_into_spans(reader);
}

// Of threads that race here, the first to finish supplies the spans that all use.
static struct error *publish(struct span_reader *reader, _Atomic(const struct source_spans *) *out)
{
    struct source_spans *spans = binary_alloc(reader->binary, 1, sizeof *spans);
    struct source_span *items = binary_alloc(reader->binary, reader->spans.count, sizeof *items);
    TRY_ALLOC(spans && items);
    memcpy(items, reader->spans.items, reader->spans.count * sizeof *items);
    *spans = (struct source_spans){items, reader->spans.count};
    const struct source_spans *none = NULL;
    atomic_compare_exchange_strong(out, &none, spans);
    return NULL;
}

static struct error *decode_range(struct binary *binary, struct range_state *state,
                                  bool needs_lines)
{
    struct span_reader reader = {.binary = binary, .state = state, .needs_lines = needs_lines};
    struct error *error = read_spans(&reader);
    if (!error)
        error = publish(&reader, needs_lines ? &state->spans : &state->scope_spans);
    VEC_FREE(&reader.frames);
    VEC_FREE(&reader.open_frames);
    VEC_FREE(&reader.stretches);
    callee_map_deinit(&reader.callees);
    VEC_FREE(&reader.ranges);
    VEC_FREE(&reader.rows);
    VEC_FREE(&reader.spans);
    note_decoded_function(binary);
    return error;
}

struct error *binary_source_spans(struct binary *binary, const struct function_range *range,
                                  struct source_spans *out)
{
    struct range_state *state = (struct range_state *)range;
    if (!state->spans)
        TRY(decode_range(binary, state, true));
    *out = *state->spans;
    return NULL;
}

struct error *binary_scope_spans(struct binary *binary, const struct function_range *range,
                                 struct source_spans *out)
{
    struct range_state *state = (struct range_state *)range;
    if (state->spans)
        return binary_source_spans(binary, range, out);
    if (!state->scope_spans)
        TRY(decode_range(binary, state, false));
    *out = *state->scope_spans;
    return NULL;
}

struct error *binary_source_at(struct binary *binary, uint64_t address,
                               const struct source_span **out)
{
    *out = NULL;
    const struct function_range *range = binary_range_at(binary, address);
    if (!range)
        return NULL;
    struct source_spans spans;
    TRY(binary_source_spans(binary, range, &spans));
    const struct source_span *span =
        &spans.items[COUNT_UP_TO(spans.items, spans.count, start, address) - 1];
    *out = span->scope ? span : NULL;
    return NULL;
}

struct error *binary_scope_declaration(const struct scope *scope, struct buffer *path,
                                       uint32_t *line)
{
    const struct dwarf_scope *source = (const struct dwarf_scope *)scope;
    struct cursor c;
    struct dwarf_entry entry;
    dwarf_entry_at(source->unit, source->entry_offset, &c, &entry);
    *line = dwarf_declaration(source->unit, &entry).line;
    dwarf_declaring_file(source->unit, &entry, path);
    return path->failed ? error_no_memory() : NULL;
}
