#include "trace/script_line.h"

#include "base/numbers.h"
#include "trace/hex.h"
#include "trace/stream.h"

#include <inttypes.h>

// The widths to which perf pads these columns, which tell them from a pid.
enum { PERIOD_WIDTH = 10, IP_WIDTH = 16, MAX_PID_DIGITS = 7, MAX_WORDS = 16 };

static const char *skip_digits(const char *at)
{
    while ((unsigned)*at - '0' < 10)
        at++;
    return at;
}

bool line_is_count(struct line line, uint64_t *count)
{
    if (line.start == line.end || skip_digits(line.start) != line.end)
        return false;
    *count = strtoull(line.start, NULL, 10);
    return true;
}

static bool has_0x(const char *at)
{
    return at[0] == '0' && (at[1] | 0x20) == 'x';
}

// With -F dso, each address of a branch is followed by "(path)", and a path may hold anything.
static const char *skip_file_name(const char *at, const char *end)
{
    for (; at < end; at++)
        if (at[0] == ')' && (at[1] == '/' || at + 1 == end))
            return at + 1;
    return end;
}

// Returns the end of "0xADDRESS", or NULL.
static inline const char *take_address(const char *at, const char *end, uint64_t *address)
{
    unsigned digits = has_0x(at) ? hex_prefix(at + 2, address) : 0;
    if (!digits)
        return NULL;
    at += 2 + digits;
    return *at == '(' ? skip_file_name(at, end) : at;
}

const char *line_find_branches(struct line line)
{
    for (const char *at = line.start; at < line.end; at++) {
        uint64_t address;
        if (*at != '0' || (at > line.start && !is_space_or_tab(at[-1])))
            continue;
        const char *end = take_address(at, line.end, &address);
        if (end && *end == '/')
            return at;
    }
    return NULL;
}

static bool is_at(const char *at, const char *text)
{
    return !memcmp(at, text, strlen(text));
}

// Since version 6.3, perf ends an entry with what became of it: ".../COND/SPEC_WRONG_PATH".
static inline uint64_t flags_between(const char *start, const char *end)
{
    static const char wrong[] = "/SPEC_WRONG_PATH";
    const ptrdiff_t size = sizeof wrong - 1;
    return end - start >= size && is_at(end - size, wrong) ? BRANCH_WRONG_PATH : 0;
}

// Parses entries exactly as perf prints them, for as long as all addresses have `digits` digits.
// As their places are then known in advance, the processor can work on several entries at once.
static const char *take_like_entries(const char *at, size_t digits, struct branch **out)
{
    for (struct branch *next = *out;; *out = ++next) {
        const char *from = at + strlen("  0x"), *to = from + digits + strlen("/0x");
        uint64_t source, target;
        size_t mismatch = (hex_prefix(from, &source) ^ digits) | (hex_prefix(to, &target) ^ digits);
        if (mismatch || !is_at(at, "  0x") || !is_at(from + digits, "/0x") || to[digits] != '/')
            return at;
        at = skip_word(to + digits + 1);
        *next = (struct branch){source, target, flags_between(to + digits, at)};
    }
}

uint32_t line_parse_branches(struct line line, struct branch *out, bool *sound)
{
    struct branch *next = out;
    bool flagged = false;
    const char *at = line.start;
    while (at < line.end) {
        struct branch branch = {0};
        const char *middle = take_address(at, line.end, &branch.from);
        const char *end =
            middle && *middle == '/' ? take_address(middle + 1, line.end, &branch.to) : NULL;
        // Where earlier entries had flags, one without them was cut, perhaps inside its address.
        if (!end || (*end != '/' && (flagged || (end < line.end && !is_space_or_tab(*end)))))
            break;
        flagged = *end == '/';
        const char *after = skip_word(end);
        branch.flags = flags_between(end, after);
        *next++ = branch;
        size_t digits = MIN((size_t)(middle - at) - strlen("0x"), 16);
        at = skip_blanks(take_like_entries(after, digits, &next));
    }
    *sound = at >= line.end;
    return (uint32_t)(next - out);
}

struct bytes line_file_name(struct line line)
{
    while (line.end > line.start && is_space_or_tab(line.end[-1]))
        line.end--;
    if (line.end == line.start || line.end[-1] != ')')
        return (struct bytes){0};
    size_t depth = 0;
    for (const char *at = line.end - 1; at > line.start; at--) {
        depth += *at == ')';
        if (*at == '(' && !--depth)
            return is_space_or_tab(at[-1]) ? bytes_between(at + 1, line.end - 1)
                                           : (struct bytes){0};
    }
    return (struct bytes){0};
}

enum word_kind { WORD_OTHER, WORD_HEX, WORD_DECIMAL, WORD_IDS, WORD_CPU, WORD_TIME, WORD_EVENT };

struct word {
    const char *start, *end;
    size_t width; // With its padding.
    enum word_kind kind;
    uint64_t hex;
};

static enum word_kind classify(struct word *word)
{
    const char *at = word->start, *digits = skip_digits(at + (*at == '-' || *at == '['));
    const char *hex = at + (has_0x(at) ? 2 : 0);
    if (hex < word->end && hex + hex_prefix(hex, &word->hex) == word->end)
        return digits == word->end ? WORD_DECIMAL : WORD_HEX;
    if (*at == '[')
        return digits > at + 1 && *digits == ']' ? WORD_CPU : WORD_OTHER;
    if (digits > at && *digits == '/' && skip_digits(digits + 1 + (digits[1] == '-')) == word->end)
        return WORD_IDS;
    if (word->end[-1] != ':')
        return WORD_OTHER;
    return digits > at && *digits == '.' ? WORD_TIME : WORD_EVENT;
}

static size_t split_words(struct line line, struct word words[MAX_WORDS])
{
    size_t count = 0;
    for (const char *after = line.start; count < MAX_WORDS; count++) {
        struct word *word = &words[count];
        word->start = skip_blanks(after);
        if (word->start >= line.end)
            break;
        word->end = skip_word(word->start + 1);
        word->width = (size_t)(word->end - after) - (count > 0);
        word->kind = classify(word);
        after = word->end;
    }
    return count;
}

static bool is_number(const struct word *word)
{
    return word->kind == WORD_HEX || word->kind == WORD_DECIMAL;
}

// The index of the word that has the ids, or `count`.
static size_t find_ids(const struct word *words, size_t count, bool ip_expected)
{
    for (size_t i = 0; i < count && words[i].kind != WORD_EVENT; i++) {
        if (words[i].kind == WORD_IDS)
            return i;
        if (words[i].kind == WORD_CPU || words[i].kind == WORD_TIME)
            return i && words[i - 1].kind == WORD_DECIMAL ? i - 1 : count;
    }
    for (size_t i = 0; i < count && words[i].kind != WORD_EVENT; i++) {
        const struct word *word = &words[i];
        if (word->kind != WORD_DECIMAL || word->width >= PERIOD_WIDTH ||
            word->end - word->start > MAX_PID_DIGITS)
            continue;
        // An id brings its own blank, so two lie between it and the branches.
        bool last_is_id =
            is_space_or_tab(word->end[0]) && (!ip_expected || is_space_or_tab(word->end[1]));
        if (i + 1 < count ? words[i + 1].kind != WORD_OTHER : last_is_id)
            return i;
    }
    return count;
}

// A period or a data address may come before the ip, and a symbol that looks like a number after.
static const struct word *find_ip(const struct word *words, size_t count)
{
    const struct word *ip = NULL;
    for (size_t i = 0; i < count && (!ip || is_number(&words[i])); i++)
        if (is_number(&words[i]) && (!ip || ip->width < IP_WIDTH || words[i].width >= IP_WIDTH))
            ip = &words[i];
    return ip;
}

struct columns line_parse_columns(struct line line, bool ip_expected)
{
    struct word words[MAX_WORDS];
    size_t count = split_words(line, words), ids = find_ids(words, count, ip_expected);
    struct columns out = {.pid = UNKNOWN_PID, .tid = UNKNOWN_PID, .labelled = ids < count};
    size_t first_label = ids, after_labels = ids < count ? ids + 1 : 0;
    if (ids < count) {
        char *end;
        out.tid = (int32_t)strtol(words[ids].start, &end, 10);
        if (*end == '/') {
            out.pid = out.tid;
            out.tid = (int32_t)strtol(end + 1, NULL, 10);
        }
    }
    for (size_t i = after_labels; i < count && !out.event.size; i++) {
        if (words[i].kind < WORD_CPU)
            continue;
        first_label = MIN(first_label, i);
        after_labels = i + 1;
        if (words[i].kind == WORD_EVENT)
            out.event = bytes_between(words[i].start, words[i].end - 1);
        else
            out.labelled = true;
    }
    const struct word *ip = find_ip(words + after_labels, count - after_labels);
    if (ip) {
        out.ip = ip->hex;
        out.starts_hex = ip == words;
        first_label = MIN(first_label, (size_t)(ip - words));
    }
    if (first_label)
        out.comm = bytes_between(words[0].start, words[first_label - 1].end);
    return out;
}

struct error *line_too_long(const char *path, uint64_t position)
{
    return error_new(ERROR_UNSUPPORTED,
                     "%s: after byte %" PRIu64 ": a line is longer than %d KiB; pass the text as "
                     "perf printed it",
                     path, position, MAX_CARRY >> 10);
}
