// The lines of `perf script`. What `-F` asks for decides which columns a sample has:
//
//     app 41/43 [002] 9.000123: 10007 cycles:u:   4005d0 main+0x10 (/bin/app) 0x4005c8/0x4005d0/P/
//     comm pid/tid cpu time     period event      ip     symbol    file       branches ...
//
// With call stacks, the ip gives way to a line for each frame, and the branches follow those.
// A line is always followed in memory by a newline and some padding.
#pragma once

#include "trace/trace.h"

struct line {
    const char *start, *end; // Without the line ending.
};

// Takes the line at `*at`, which must be below `limit`.
static inline struct line take_line(const char **at, const char *limit)
{
    const char *start = *at, *end = memchr(start, '\n', (size_t)(limit - start));
    *at = end ? end + 1 : limit;
    if (!end)
        end = limit;
    while (end > start && end[-1] == '\r')
        end--;
    return (struct line){start, end};
}

static inline bool is_space_or_tab(char c)
{
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *at)
{
    while (is_space_or_tab(*at))
        at++;
    return at;
}

// Returns the first byte that is a blank or a control character.
static inline const char *skip_word(const char *at)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        uint64_t low = (word - ones * '!') & ~word & ones * 0x80;
        if (low)
            return at + __builtin_ctzll(low) / 8;
    }
}

static inline struct bytes bytes_between(const char *start, const char *end)
{
    return (struct bytes){(const uint8_t *)start, (size_t)(end - start)};
}

// A decimal number alone, which multiplies the next sample.
bool line_is_count(struct line line, uint64_t *count);

// Where the first `0xFROM/0xTO` starts, or NULL.
const char *line_find_branches(struct line line);

// Parses branches into `out`, which needs room for one per 8 bytes, and returns how many. `*sound`
// tells whether that was all of the line.
uint32_t line_parse_branches(struct line line, struct branch *out, bool *sound);

// The path in the parentheses that end a frame's line, or nothing.
struct bytes line_file_name(struct line line);

struct columns {
    int32_t pid, tid; // A single id may be either, and is given as `tid`.
    struct bytes comm, event;
    uint64_t ip; // 0 if there is none.
    bool
        labelled; // It has an id, a CPU or a time. An event proves less: "Warning:" passes for one.
    bool starts_hex; // Its first word is `ip`.
};

// Parses what comes before a line's branches. `ip_expected` settles what a last number is.
struct columns line_parse_columns(struct line line, bool ip_expected);

MAKES_ERROR struct error *line_too_long(const char *path, uint64_t position);
