#include "trace/script_record.h"

#include "trace/hex.h"

#include <ctype.h>

#define RECORD_KEYWORD "PERF_RECORD_"

// Few other lines have a capital F, and memchr() is much faster than memmem().
const char *after_record_keyword(const char *at, const char *limit)
{
    const ptrdiff_t size = sizeof RECORD_KEYWORD - 1, f_at = 3;
    for (; limit - at >= size; at++) {
        const char *f = memchr(at + f_at, 'F', (size_t)(limit - at - size + 1));
        if (!f)
            break;
        at = f - f_at;
        if (!memcmp(at, RECORD_KEYWORD, (size_t)size))
            return at + size;
    }
    return NULL;
}

// Reads fixed text and numbers off a line. After a mismatch `at` is NULL, and stays so.
struct scanner {
    const char *at, *end;
};

static bool accept(struct scanner *s, const char *text)
{
    size_t size = strlen(text);
    if (!s->at || size > (size_t)(s->end - s->at) || memcmp(s->at, text, size) != 0)
        return false;
    s->at += size;
    return true;
}

static void expect(struct scanner *s, const char *text)
{
    if (s->at)
        s->at = skip_blanks(s->at);
    if (!accept(s, text))
        s->at = NULL;
}

static uint64_t number_after(struct scanner *s, const char *text, int base)
{
    expect(s, text);
    const char *start = s->at ? skip_blanks(s->at) : "";
    char *end = NULL;
    uint64_t value = isxdigit((uint8_t)start[*start == '-']) ? strtoull(start, &end, base) : 0;
    s->at = end;
    return value;
}

static struct bytes take_build_id(struct scanner *s, uint8_t id[MAX_TEXT_BUILD_ID])
{
    size_t size = 0;
    if (accept(s, " <"))
        for (; size < MAX_TEXT_BUILD_ID && (hex_digit(s->at[0]) | hex_digit(s->at[1])) < 16;
             s->at += 2)
            id[size++] = (uint8_t)(hex_digit(s->at[0]) << 4 | hex_digit(s->at[1]));
    return (struct bytes){id, size};
}

// MMAP2 41/43: [0x400000(0x1000) @ 0 fd:01 77 0]: r-xp /bin/app     or <BUILD ID> for the inode
// MMAP -1/0: [0xffffffff81000000(0x1000) @ 0xffffffff81000000]: x [kernel.kallsyms]_text
static enum line_status parse_mapping(struct scanner *s, struct change *out, uint8_t *build_id)
{
    accept(s, "2");
    out->kind = CHANGE_MAP;
    out->pid = (int32_t)number_after(s, "", 10);
    out->tid = (int32_t)number_after(s, "/", 10);
    out->start = number_after(s, ": [", 16);
    out->size = number_after(s, "(", 16);
    out->file_offset = number_after(s, ") @", 16);
    out->build_id = take_build_id(s, build_id);
    const char *close = s->at ? memmem(s->at, (size_t)(s->end - s->at), "]: ", 3) : NULL;
    if (!close)
        return LINE_MALFORMED;
    const char *permissions = skip_blanks(close + 2), *after = skip_word(permissions);
    const char *path = skip_blanks(after), *end = s->end;
    while (end > path && is_space_or_tab(end[-1]))
        end--;
    if (path >= end)
        return LINE_MALFORMED;
    out->name = bytes_between(path, end);
    out->name.size = strnlen(path, out->name.size);
    return memchr(permissions, 'x', (size_t)(after - permissions)) ? LINE_PARSED : LINE_IGNORED;
}

// COMM: name:41/43     or     COMM exec: name:41/43
static void parse_name(struct scanner *s, struct change *out)
{
    out->kind = accept(s, " exec") ? CHANGE_EXEC : CHANGE_RENAME;
    expect(s, ": ");
    const char *colon = s->at ? memrchr(s->at, ':', (size_t)(s->end - s->at)) : NULL;
    if (colon)
        out->name = bytes_between(s->at, colon);
    s->at = colon;
    out->pid = (int32_t)number_after(s, ":", 10);
    out->tid = (int32_t)number_after(s, "/", 10);
}

// FORK(pid:tid):(parent pid:parent tid)
static void parse_fork(struct scanner *s, struct change *out)
{
    out->kind = CHANGE_FORK;
    out->pid = (int32_t)number_after(s, "(", 10);
    out->tid = (int32_t)number_after(s, ":", 10);
    out->parent_pid = (int32_t)number_after(s, "):(", 10);
    out->parent_tid = (int32_t)number_after(s, ":", 10);
}

enum line_status line_parse_change(struct line line, struct change *out,
                                   uint8_t build_id[MAX_TEXT_BUILD_ID])
{
    struct scanner s = {line.start, line.end};
    if (accept(&s, "MMAP"))
        return parse_mapping(&s, out, build_id);
    if (accept(&s, "COMM"))
        parse_name(&s, out);
    else if (accept(&s, "FORK"))
        parse_fork(&s, out);
    else
        return LINE_IGNORED;
    return s.at ? LINE_PARSED : LINE_MALFORMED;
}

// SAMPLE(IP, 0x2): 41/43: 0x4005d0 period: 1 addr: 0x402d60
enum line_status line_parse_access(struct line line, int32_t *pid, uint64_t *ip, uint64_t *data)
{
    struct scanner s = {line.start, line.end};
    if (!accept(&s, "SAMPLE("))
        return LINE_IGNORED;
    s.at = memchr(s.at, ')', (size_t)(s.end - s.at));
    *pid = (int32_t)number_after(&s, "):", 10);
    number_after(&s, "/", 10);
    *ip = number_after(&s, ":", 16);
    number_after(&s, "period:", 10);
    *data = number_after(&s, "addr:", 16);
    return s.at ? LINE_PARSED : LINE_MALFORMED;
}
