// The lines of a text file as people save it: with LF, CRLF or CR ends, a byte-order mark, trailing
// blanks, empty lines and # comments.
#pragma once

#include "base/numbers.h"
#include "base/span.h"

struct text_lines {
    struct bytes rest;
    struct bytes line; // With its indent; empty after the last.
    size_t number;
    char end;
};

static inline bool is_blank(uint8_t c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline struct bytes span_trimmed(struct bytes text)
{
    while (text.size && is_blank(text.data[0]))
        text = span_from(text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

static inline struct text_lines text_lines_of(struct bytes file)
{
    bool has_line_feeds = file.size && span_find(file, '\n') < file.size - 1;
    return (struct text_lines){.rest = file, .end = has_line_feeds ? '\n' : '\r'};
}

// Moves to the next line that is neither empty nor a comment.
static inline bool text_lines_next(struct text_lines *lines)
{
    while (lines->rest.size) {
        struct bytes line = lines->rest;
        line.size = MIN(span_find(line, lines->end), line.size);
        lines->rest = span_from(lines->rest, MIN(line.size + 1, lines->rest.size));
        lines->number++;
        span_take(&line, "\xef\xbb\xbf"); // On any line, as files may have been joined.
        struct bytes content = span_trimmed(line);
        lines->line = span_first(line, (size_t)(content.data - line.data) + content.size);
        if (content.size && content.data[0] != '#')
            return true;
    }
    lines->line.size = 0;
    return false;
}
