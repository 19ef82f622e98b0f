// Reads the text format. Each level of inlining is one more space:
//
//     main:1000:3                    NAME:TOTAL:HEAD, or [main:3 @ foo:2.1 @ bar]:TOTAL:HEAD
//      2.1: 20 bar:13 foo:7          OFFSET[.DISCRIMINATOR]: COUNT, and the call targets
//      2.1: vtables _ZTV1A:4
//      3: helper:100                 an inlinee and its total
//       1: 50
//      !CFGChecksum: 77              the metadata end a profile
//
// Names may hold colons and spaces, so they are found from the numbers around them.
#include "base/text_lines.h"
#include "format/llvm.h"
#include "format/reader.h"

struct named_count {
    const struct name *name;
    uint64_t count;
};

enum checksums { CHECKSUMS_NOT_SOUGHT, CHECKSUMS_PRESENT, CHECKSUMS_ABSENT };

struct text_parser {
    struct profile_reader *reader;
    struct text_lines lines;
    struct context *current; // The innermost profile that is open, `depth` levels down.
    size_t depth;
    size_t metadata_depth; // The indent of the last metadata, while that profile is open.
    bool saw_inlinee;
    enum checksums checksums;
    VEC(struct named_count) pairs; // Of the current line.
    VEC(size_t) last_line;         // By name id: the last line that had a pair of that name.
};

static struct error *bad_line(const struct text_parser *parser, const char *problem)
{
    enum { QUOTED = 120 };
    return error_new(ERROR_BAD_DATA, "%s:%zu: %s; correct the line '%.*s%s'", parser->reader->path,
                     parser->lines.number, problem, (int)MIN(parser->lines.line.size, QUOTED),
                     parser->lines.line.data, parser->lines.line.size > QUOTED ? "..." : "");
}

static struct text_parser parser_for(struct profile_reader *reader, struct bytes file)
{
    return (struct text_parser){.reader = reader, .lines = text_lines_of(file)};
}

static bool take_location(struct bytes *text, struct location *at, bool *has_discriminator)
{
    uint64_t offset;
    uint64_t discriminator = 0;
    if (!span_take_number(text, &offset))
        return false;
    *has_discriminator = span_take(text, ".");
    if (*has_discriminator && !span_take_number(text, &discriminator))
        return false;
    *at = (struct location){(uint32_t)offset, (uint32_t)discriminator};
    return offset <= UINT32_MAX && discriminator <= UINT32_MAX;
}

// Removes ":LOCATION" from the end of a context's frame. The offset may be negative.
static bool take_frame_location(struct bytes *frame, struct location *at)
{
    size_t colon = span_find_last(*frame, ':');
    if (colon == NOT_FOUND)
        return false;
    struct bytes text = span_from(*frame, colon + 1);
    bool negative = span_take(&text, "-");
    bool has_discriminator;
    if (!take_location(&text, at, &has_discriminator) || text.size)
        return false;
    at->offset = negative ? -at->offset : at->offset;
    frame->size = colon;
    return true;
}

// The offset of the next " @ ".
static size_t find_frame_end(struct bytes text)
{
    for (size_t from = 0;;) {
        size_t at = span_find(span_from(text, from), '@');
        if (at == NOT_FOUND)
            return NOT_FOUND;
        from += at + 1;
        if (from >= 2 && span_starts_with(span_from(text, from - 2), " @ "))
            return from - 2;
    }
}

struct error *read_context_text(struct profile_reader *reader, struct bytes text,
                                struct context **context)
{
    *context = NULL;
    if (!span_take(&text, "[") || text.size < 2 || text.data[--text.size] != ']')
        return NULL;
    struct context *node = &reader->profile->root;
    struct location call_site = {0};
    for (size_t depth = 0; depth < MAX_CONTEXT_DEPTH; depth++) {
        size_t end = find_frame_end(text);
        struct bytes frame = span_first(text, MIN(end, text.size));
        struct location next_site = {0};
        if (!take_frame_location(&frame, &next_site) && end != NOT_FOUND)
            return NULL;
        const struct name *name = reader_name(reader, frame);
        TRY_ALLOC(name && (node = profile_child(reader->profile, node, call_site, name)));
        if (end == NOT_FOUND) {
            *context = node;
            return NULL;
        }
        call_site = next_site;
        text = span_from(text, end + strlen(" @ "));
    }
    return NULL;
}

static bool split_header(struct bytes *line, uint64_t *total, uint64_t *head)
{
    return !is_blank(line->data[0]) && span_take_last_number(line, head) &&
           span_take_last_number(line, total);
}

static struct error *read_header(struct text_parser *parser)
{
    struct profile_reader *reader = parser->reader;
    struct profile *profile = reader->profile;
    struct bytes text = parser->lines.line;
    uint64_t total;
    uint64_t head;
    if (span_find(text, '\r') != NOT_FOUND)
        return bad_line(parser, "some lines end in a carriage return and some in a line feed");
    if (!split_header(&text, &total, &head))
        return bad_line(parser, parser->current ? "expected NAME:TOTAL:HEAD, or an indented line"
                                                : "expected NAME:TOTAL:HEAD, as a profile starts");
    struct context *context;
    if (span_starts_with(text, "[")) {
        profile->flat_contexts = true;
        TRY(read_context_text(reader, text, &context));
        if (!context)
            return bad_line(parser, "expected [CALLER:OFFSET @ CALLEE] with at most 10000 frames");
    } else {
        const struct name *name = reader_name(reader, text);
        TRY_ALLOC(name);
        TRY_ALLOC(context = profile_child(profile, &profile->root, (struct location){0}, name));
    }
    context->has_samples = true;
    reader_add_sum(reader, &context->total, total);
    reader_add_sum(reader, &context->head, head);
    parser->current = context;
    parser->depth = 1;
    parser->metadata_depth = 0;
    return NULL;
}

// The colon of the first ":NUMBER" that ends a word.
static size_t find_count(struct bytes text, uint64_t *count, struct bytes *after)
{
    for (size_t from = 0;;) {
        size_t colon = span_find(span_from(text, from), ':');
        if (colon == NOT_FOUND)
            return NOT_FOUND;
        from += colon + 1;
        *after = span_from(text, from);
        if (span_take_number(after, count) && (!after->size || after->data[0] == ' '))
            return from - 1;
    }
}

// A name that a line repeats keeps only its last count.
static struct error *zero_repeated_pairs(struct text_parser *parser)
{
    TRY_ALLOC(VEC_RESIZE(&parser->last_line, parser->reader->profile->names.by_id.count));
    for (size_t i = parser->pairs.count; i--;) {
        size_t *last_line = &parser->last_line.items[parser->pairs.items[i].name->id];
        if (*last_line == parser->lines.number)
            parser->pairs.items[i].count = 0;
        *last_line = parser->lines.number;
    }
    return NULL;
}

// Reads " NAME:COUNT NAME:COUNT ..." into `pairs`.
static struct error *read_pairs(struct text_parser *parser, struct bytes text)
{
    parser->pairs.count = 0;
    while (span_take_spaces(&text)) {
        struct named_count pair;
        struct bytes after;
        size_t colon = find_count(text, &pair.count, &after);
        if (colon == NOT_FOUND || !colon)
            return bad_line(parser, "expected only NAME:COUNT pairs after the count");
        TRY_ALLOC(pair.name = reader_name(parser->reader, span_first(text, colon)));
        TRY_ALLOC(VEC_PUSH(&parser->pairs, pair));
        text = after;
    }
    return parser->pairs.count > 1 ? zero_repeated_pairs(parser) : NULL;
}

// The checksums that show a profile to be by probes come after its counts.
static bool has_checksums(struct text_parser *parser)
{
    if (parser->checksums == CHECKSUMS_NOT_SOUGHT)
        parser->checksums = span_contains(parser->reader->file, " !CFGChecksum:")
                                ? CHECKSUMS_PRESENT
                                : CHECKSUMS_ABSENT;
    return parser->checksums == CHECKSUMS_PRESENT;
}

static bool is_unknown(struct text_parser *parser, uint64_t count)
{
    bool dangling = count == DANGLING_PROBE && has_checksums(parser);
    parser->reader->saw_dangling_probe |= dangling;
    return dangling;
}

static struct error *read_body_entry(struct text_parser *parser, struct location at, uint64_t count,
                                     struct bytes targets)
{
    struct profile *profile = parser->reader->profile;
    struct context *context = parser->current;
    TRY(read_pairs(parser, targets));
    if (is_unknown(parser, count))
        return NULL;
    TRY_ALLOC(profile_add_body(profile, context, (struct body_entry){at, count}));
    for (size_t i = 0; i < parser->pairs.count; i++) {
        struct call_target call = {at, parser->pairs.items[i].name, parser->pairs.items[i].count};
        if (!is_unknown(parser, call.count))
            TRY_ALLOC(profile_add_listed(profile, &context->targets, call));
    }
    return NULL;
}

static struct error *read_vtables(struct text_parser *parser, struct location at, struct bytes text)
{
    TRY(read_pairs(parser, text));
    for (size_t i = 0; i < parser->pairs.count; i++) {
        struct call_target use = {at, parser->pairs.items[i].name, parser->pairs.items[i].count};
        TRY_ALLOC(profile_add_listed(parser->reader->profile, &parser->current->vtables, use));
    }
    return NULL;
}

static struct error *read_inlinee(struct text_parser *parser, struct location at, struct bytes text)
{
    uint64_t total;
    uint64_t guid;
    if (!span_take_last_number(&text, &total) ||
        (text.size && text.data[0] >= '0' && text.data[0] <= '9' && !span_number(text, &guid)))
        return bad_line(parser, "expected a count below 2^64, or NAME:TOTAL, after the location");
    if (parser->depth == MAX_CONTEXT_DEPTH)
        return bad_line(parser, "inlinees nest deeper than the limit of 10000");
    struct profile *profile = parser->reader->profile;
    const struct name *name = reader_name(parser->reader, text);
    TRY_ALLOC(name && (parser->current = profile_child(profile, parser->current, at, name)));
    parser->current->has_samples = true;
    reader_add_sum(parser->reader, &parser->current->total, total);
    parser->depth++;
    parser->metadata_depth = 0;
    parser->saw_inlinee = true;
    return NULL;
}

static bool is_metadata(struct bytes text, const char *key, uint64_t *value)
{
    if (!span_take(&text, key))
        return false;
    span_take_spaces(&text);
    return span_number(text, value);
}

static struct error *read_metadata(struct text_parser *parser, struct bytes text)
{
    struct profile *profile = parser->reader->profile;
    uint64_t value;
    if (is_metadata(text, "!CFGChecksum:", &value)) {
        if (value)
            parser->current->checksum = value;
        profile->probe_based |= value && parser->depth == 1;
    } else if (is_metadata(text, "!Attributes:", &value) && value <= UINT32_MAX) {
        parser->current->attributes = (uint32_t)value;
        profile->preinlined |= (value & CONTEXT_SHOULD_INLINE) != 0;
        profile->has_base_copies |= (value & CONTEXT_ALSO_IN_BASE) != 0;
    } else if (!span_take(&text, "!Flat") || text.size) {
        return bad_line(parser, "expected !CFGChecksum: N, !Attributes: N or !Flat");
    }
    return NULL;
}

static struct error *read_indented(struct text_parser *parser)
{
    struct bytes text = parser->lines.line;
    size_t indent = span_take_spaces(&text);
    if (text.data[0] == '\t')
        return bad_line(parser, "a tab indents the line, where each level needs one space");
    for (; parser->depth > indent; parser->depth--)
        parser->current = parser->current->parent;
    if (text.data[0] == '!') {
        parser->metadata_depth = indent;
        return read_metadata(parser, text);
    }
    if (indent == parser->metadata_depth)
        return bad_line(parser, "counts follow the metadata that end a profile");
    struct location at;
    bool has_discriminator;
    if (!take_location(&text, &at, &has_discriminator) || !span_take(&text, ":") ||
        !span_take_spaces(&text))
        return bad_line(parser, "expected 'OFFSET: ' or 'OFFSET.DISCRIMINATOR: '");
    if (at.offset > MAX_PLAIN_OFFSET && !has_discriminator)
        return bad_line(parser, "the offset is above 65535");
    at = reader_location(parser->reader, at);
    struct bytes rest = text;
    uint64_t count;
    if (span_take_number(&rest, &count) && (!rest.size || rest.data[0] == ' '))
        return read_body_entry(parser, at, count, rest);
    if (span_starts_with(text, "vtables "))
        return read_vtables(parser, at, span_from(text, strlen("vtables")));
    return read_inlinee(parser, at, text);
}

static struct error *read_lines(struct text_parser *parser)
{
    const struct profile_reader *reader = parser->reader;
    size_t nul = span_find(reader->file, '\0');
    if (nul != NOT_FOUND)
        return error_new(ERROR_BAD_DATA,
                         "%s: offset %zu: a NUL byte, in a file that is no binary profile; "
                         "check that it is a sample profile, and whole",
                         reader->path, nul);
    while (text_lines_next(&parser->lines)) {
        bool indented = parser->current && is_blank(parser->lines.line.data[0]);
        TRY(indented ? read_indented(parser) : read_header(parser));
        if (parser->saw_inlinee && reader->profile->flat_contexts)
            return bad_line(parser, "a profile cannot have both [contexts] and inlinees");
    }
    return NULL;
}

struct error *read_text(struct profile_reader *reader)
{
    struct text_parser parser = parser_for(reader, reader->file);
    struct error *error = read_lines(&parser);
    VEC_FREE(&parser.pairs);
    VEC_FREE(&parser.last_line);
    return error;
}
