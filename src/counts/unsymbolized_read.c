#include "base/file_kind.h"
#include "base/input.h"
#include "base/text_lines.h"
#include "counts/unsymbolized.h"

#include <ctype.h>

struct unsymbolized_parser {
    const char *path;
    struct text_lines lines;
    uint64_t base;
    bool by_addresses;
    struct counts *counts;
};

static struct error *expected(const struct unsymbolized_parser *parser, const char *what)
{
    return error_new(ERROR_BAD_DATA,
                     "%s:%zu: expected %s%s; pass a whole file that --skip-symbolization wrote "
                     "for this binary",
                     parser->path, parser->lines.number, what,
                     parser->lines.line.size ? "" : ", but the file ends");
}

static bool take_address(const struct unsymbolized_parser *parser, struct bytes *text,
                         uint64_t *address)
{
    size_t digits = 0;
    uint64_t offset = 0;
    for (; digits < MIN(text->size, 16) && isxdigit(text->data[digits]); digits++) {
        int digit = tolower(text->data[digits]);
        offset = offset << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    *text = span_from(*text, digits);
    *address = offset + parser->base;
    return digits;
}

static struct error *parse_frame(struct unsymbolized_parser *parser, struct bytes text,
                                 bool is_leaf, struct frame *frame)
{
    if (parser->by_addresses) {
        if ((span_take(&text, "0x") || span_take(&text, "0X")) &&
            take_address(parser, &text, &frame->address) && !text.size)
            return NULL;
        return expected(parser, "a context of addresses, as the binary has probes");
    }
    if (span_starts_with(text, "0x"))
        return expected(parser, "a context of names, as the binary has no probes");
    if (!is_leaf) {
        size_t colon = span_find_last(text, ':');
        struct bytes site = span_from(text, colon == NOT_FOUND ? text.size : colon + 1);
        uint64_t offset, discriminator = 0;
        if (!span_take_number(&site, &offset) ||
            (site.size && !(span_take(&site, ".") && span_number(site, &discriminator))) ||
            (offset | discriminator) > UINT32_MAX)
            return expected(parser, "a caller such as main:3 or main:3.1");
        frame->at = (struct location){(uint32_t)offset, (uint32_t)discriminator};
        text.size = colon;
    }
    if (!text.size || memchr(text.data, 0, text.size))
        return expected(parser, "a function's name");
    TRY_ALLOC(frame->function =
                  names_intern(&parser->counts->names, (const char *)text.data, text.size));
    return NULL;
}

static struct error *parse_context(struct unsymbolized_parser *parser, uint32_t *context)
{
    static const char separator[] = " @ ";
    struct bytes text = span_trimmed(parser->lines.line);
    if (!span_take(&text, "[") || !text.size || text.data[--text.size] != ']')
        return expected(parser, "a context in brackets");
    for (bool is_leaf = !text.size; !is_leaf;) {
        size_t end = span_find_text(text, separator);
        is_leaf = end == NOT_FOUND;
        struct frame frame = {0};
        TRY(parse_frame(parser, is_leaf ? text : span_first(text, end), is_leaf, &frame));
        TRY(counts_extend_context(parser->counts, *context, frame, context));
        if (!is_leaf)
            text = span_from(text, end + strlen(separator));
    }
    text_lines_next(&parser->lines);
    return NULL;
}

static struct error *parse_list(struct unsymbolized_parser *parser, uint32_t context,
                                enum count_kind kind)
{
    bool ranges = kind == COUNT_RANGE;
    uint64_t lines;
    if (!span_number(span_trimmed(parser->lines.line), &lines))
        return expected(parser, ranges ? "the number of ranges" : "the number of branches");
    for (text_lines_next(&parser->lines); lines--; text_lines_next(&parser->lines)) {
        struct bytes text = span_trimmed(parser->lines.line);
        struct count_key key = {.context = context, .kind = kind};
        uint64_t amount;
        if (!take_address(parser, &text, &key.from) || !span_take(&text, ranges ? "-" : "->") ||
            !take_address(parser, &text, &key.to) || !span_take(&text, ":") ||
            !span_number(text, &amount))
            return expected(parser, ranges ? "START-END:COUNT" : "SOURCE->TARGET:COUNT");
        TRY(counts_add(parser->counts, key, amount));
    }
    return NULL;
}

static struct error *parse_blocks(struct unsymbolized_parser *parser)
{
    if (!text_lines_next(&parser->lines))
        return expected(parser, "a context or the number of ranges");
    parser->counts->shape.has_contexts = span_starts_with(span_trimmed(parser->lines.line), "[");
    while (parser->lines.line.size) {
        uint32_t context = EMPTY_CONTEXT;
        if (parser->counts->shape.has_contexts)
            TRY(parse_context(parser, &context));
        TRY(parse_list(parser, context, COUNT_RANGE));
        TRY(parse_list(parser, context, COUNT_BRANCH));
    }
    return NULL;
}

// The parser has the last word on what is valid; the kind of file only explains a failure.
static struct error *explain(const char *path, struct bytes file, struct error *fault)
{
    enum file_kind kind = file_kind_of(file);
    if (kind == FILE_UNSYMBOLIZED || fault->kind != ERROR_BAD_DATA)
        return fault;
    if (kind == FILE_OTHER_TEXT)
        return error_unknown_text(path, WANTED_UNSYMBOLIZED, fault);
    error_free(fault);
    return error_wrong_file(path, kind, WANTED_UNSYMBOLIZED);
}

struct error *unsymbolized_read(const char *path, uint64_t base, bool by_addresses,
                                struct counts *counts)
{
    struct input input;
    TRY(input_open(&input, path));
    struct unsymbolized_parser parser = {.path = path,
                                         .lines = text_lines_of(input.bytes),
                                         .base = base,
                                         .by_addresses = by_addresses,
                                         .counts = counts};
    struct error *error = parse_blocks(&parser);
    if (error)
        error = explain(path, input.bytes, error);
    input_close(&input);
    return error;
}
