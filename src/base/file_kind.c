#include "base/file_kind.h"

#include "base/numbers.h"
#include "base/span.h"

#include <ctype.h>

static bool has_at(struct bytes head, size_t offset, const char *magic)
{
    return head.size >= offset && span_starts_with(span_from(head, offset), magic);
}

size_t byte_order_mark_size(struct bytes head)
{
    return has_at(head, 0, "\xef\xbb\xbf") ? 3 : 0;
}

// A text profile starts with NAME:TOTAL:HEAD.
static bool is_profile_header(const uint8_t *line, const uint8_t *end)
{
    while (end > line && isspace(end[-1]))
        end--;
    for (int numbers = 0; numbers < 2; numbers++) {
        const uint8_t *last = end;
        while (end > line && isdigit(end[-1]))
            end--;
        if (end == last || end == line || *--end != ':')
            return false;
    }
    return !memmem(line, (size_t)(end - line), "PERF_RECORD_", strlen("PERF_RECORD_"));
}

static bool is_text_profile(struct bytes head)
{
    const uint8_t *line = head.data + byte_order_mark_size(head), *limit = head.data + head.size;
    while (line < limit) {
        const uint8_t *end = memchr(line, '\n', (size_t)(limit - line));
        if (!end)
            end = limit;
        if (!isspace(*line) && *line != '#')
            return is_profile_header(line, end);
        line = end + (end < limit);
    }
    return false;
}

enum file_kind file_kind_of(struct bytes head)
{
    static const struct {
        size_t offset;
        const char *magic;
        enum file_kind kind;
    } magics[] = {
        {0, "PERFILE2", FILE_PERF_DATA},
        {0, "PERFFILE", FILE_PERF_DATA},
        {0, "2ELIFREP", FILE_PERF_DATA_BIG_ENDIAN},
        {0, "\177ELF", FILE_ELF},
        {2, "\xd0\xb1\xf4\xc9\x94\xa8\x53", FILE_PROFILE}, // LLVM's, after the format's number.
        {0, "adcg", FILE_PROFILE},
        {0, "CSPROFCT", FILE_COUNTS},
        {0, "\x1f\x8b", FILE_COMPRESSED},
        {0, "\x28\xb5\x2f\xfd", FILE_COMPRESSED},
        {0, "\3757zXZ", FILE_COMPRESSED},
        {4, "1AY&SY", FILE_COMPRESSED},
        {0, "\xff\xfe", FILE_UTF16},
        {0, "\xfe\xff", FILE_UTF16},
    };
    if (head.size == byte_order_mark_size(head))
        return FILE_EMPTY;
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (has_at(head, magics[i].offset, magics[i].magic))
            return magics[i].kind;
    if (memchr(head.data, 0, head.size))
        return FILE_OTHER_BINARY;
    if (memchr(head.data, '\r', head.size - 1) && !memchr(head.data, '\n', head.size))
        return FILE_CR_LINES;
    return is_text_profile(head) ? FILE_PROFILE : FILE_OTHER_TEXT;
}
