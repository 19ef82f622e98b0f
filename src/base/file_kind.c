#include "base/file_kind.h"

#include "base/input.h"
#include "base/text_lines.h"

#include <ctype.h>
#include <elf.h>
#include <sys/stat.h>

// How far NUL bytes are looked for, and how far text is read past its first line.
enum { LOOKED_AT = 4 << 10 };

static bool has_at(struct bytes head, size_t offset, const char *magic)
{
    return head.size >= offset && span_starts_with(span_from(head, offset), magic);
}

static bool has_nul_within(struct bytes head, size_t size)
{
    return memchr(head.data, 0, MIN(head.size, size));
}

static uint64_t number_at(struct bytes head, size_t offset, size_t size)
{
    struct cursor c = cursor_at(head, offset);
    return cursor_uint(&c, size);
}

size_t byte_order_mark_size(struct bytes head)
{
    return has_at(head, 0, "\xef\xbb\xbf") ? 3 : 0;
}

static enum file_kind kind_of_elf(struct bytes head)
{
    if (number_at(head, EI_CLASS, 1) == ELFCLASS32)
        return FILE_ELF_32_BIT;
    if (number_at(head, EI_DATA, 1) == ELFDATA2MSB)
        return FILE_ELF_BIG_ENDIAN;
    uint64_t type = number_at(head, EI_NIDENT, 2);
    if (type == ET_CORE)
        return FILE_ELF_CORE;
    return type == ET_REL ? FILE_ELF_OBJECT : FILE_ELF;
}

// AutoFDO shares its magic number with gcov, but its fourth word is the tag of its names or its
// summary. A file that ends before that is left for the profile's reader to report.
static enum file_kind kind_of_gcov(struct bytes head)
{
    uint64_t tag = number_at(head, 12, 4);
    return head.size < 16 || tag == 0xaa000000 || tag == 0xa8000000 ? FILE_GCC_PROFILE
                                                                    : FILE_GCOV_DATA;
}

// Bit 62 of the version says that an indexed profile holds a memory profile.
static enum file_kind kind_of_indexed(struct bytes head)
{
    return number_at(head, 8, 8) >> 62 & 1 ? FILE_MEMORY_PROFILE : FILE_INSTRUMENTATION;
}

struct magic_number {
    size_t offset;
    const char *bytes;
    enum file_kind kind;
};

static const struct magic_number magic_numbers[] = {
    {0, "PERFILE2", FILE_PERF_DATA},
    {0, "PERFFILE", FILE_PERF_DATA},
    {0, "2ELIFREP", FILE_PERF_DATA_BIG_ENDIAN},
    {0, "CSPROFCT", FILE_COUNTS},
    {0, "\x81rforpl\xff", FILE_INSTRUMENTATION}, // Raw: 64-bit and 32-bit, in both byte orders.
    {0, "\x81Rforpl\xff", FILE_INSTRUMENTATION},
    {0, "\xfflprofr\x81", FILE_INSTRUMENTATION},
    {0, "\xfflprofR\x81", FILE_INSTRUMENTATION},
    {0, "\x81rforpm\xff", FILE_MEMORY_PROFILE},
    {0, "!<arch>\n", FILE_STATIC_LIBRARY},
    {0, "!<thin>\n", FILE_STATIC_LIBRARY},
    {0, "BC\xc0\xde", FILE_BITCODE},
    {0, "\xcf\xfa\xed\xfe", FILE_MACOS},
    {0, "PK\3\4", FILE_ARCHIVE},
    {0, "\x1f\x8b", FILE_GZIP},
    {0, "\x28\xb5\x2f\xfd", FILE_ZSTD},
    {0, "\3757zXZ", FILE_XZ},
    {4, "1AY&SY", FILE_BZIP2},
    {0, "\x04\x22\x4d\x18", FILE_LZ4},
    {0, "\xff\xfe", FILE_UTF16},
    {0, "\xfe\xff", FILE_UTF16},
};

// Text could have these too, so they count only in a file with NUL bytes.
static const struct magic_number weak_magic_numbers[] = {
    {0, "gcda", FILE_GCOV_DATA},  {0, "oncg", FILE_GCOV_NOTES},   {0, "gcno", FILE_GCOV_NOTES},
    {257, "ustar", FILE_ARCHIVE}, {514, "HdrS", FILE_BOOT_IMAGE}, {56, "ARMd", FILE_BOOT_IMAGE},
    {0, "MZ", FILE_WINDOWS},      {0, "\x64\x86", FILE_WINDOWS},  {0, "#!", FILE_SCRIPT},
};

static enum file_kind kind_by_magic(struct bytes head, const struct magic_number *table,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (has_at(head, table[i].offset, table[i].bytes))
            return table[i].kind;
    return FILE_OTHER_BINARY;
}

// Without a byte-order mark, every other byte of English text is NUL.
static bool is_unmarked_utf16(struct bytes head)
{
    size_t size = MIN(head.size, 64), letter = !head.data[0];
    for (size_t i = 0; i < size; i++)
        if (i % 2 == letter ? !isprint(head.data[i]) && !isspace(head.data[i]) : head.data[i])
            return false;
    return size >= 4;
}

static enum file_kind kind_of_data(struct bytes head)
{
    if (has_at(head, 0, "adcg"))
        return kind_of_gcov(head);
    if (is_unmarked_utf16(head))
        return FILE_UTF16;
    return kind_by_magic(head, weak_magic_numbers, COUNT_OF(weak_magic_numbers));
}

// NAME:TOTAL:HEAD. One of perf's lines may end so too, in a command or a path.
static bool starts_as_text_profile(struct bytes head)
{
    struct text_lines lines = text_lines_of(head);
    if (!text_lines_next(&lines) || is_blank(lines.line.data[0]))
        return false;
    struct bytes name = lines.line;
    uint64_t total, entries;
    if (!span_take_last_number(&name, &entries) || !span_take_last_number(&name, &total))
        return false;
    return span_starts_with(name, "[") || !span_contains(name, " ") ||
           !(span_contains(name, "PERF_RECORD_COMM") || span_contains(name, "PERF_RECORD_MMAP"));
}

static bool take_hexadecimal(struct bytes *text)
{
    size_t size = text->size;
    while (text->size && isxdigit(text->data[0]))
        *text = span_from(*text, 1);
    return text->size < size;
}

// Contexts and numbers of lines lead up to the first START-END:COUNT or SOURCE->TARGET:COUNT.
static bool is_unsymbolized(struct bytes text)
{
    for (struct text_lines lines = text_lines_of(text); text_lines_next(&lines);) {
        struct bytes line = span_trimmed(lines.line);
        uint64_t number;
        if (!span_number(line, &number) && line.data[0] != '[')
            return take_hexadecimal(&line) && (span_take(&line, "->") || span_take(&line, "-")) &&
                   take_hexadecimal(&line) && span_take(&line, ":") && span_number(line, &number);
    }
    return false;
}

static bool is_instrumentation_text(struct bytes text, struct bytes first_line)
{
    static const char *const headers[] = {":ir", ":fe", ":csir"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (first_line.size == strlen(headers[i]) && span_starts_with(first_line, headers[i]))
            return true;
    return span_contains(text, "\n# Func Hash:");
}

// By a mapping, a branch, or a frame such as "main+0x1c (/bin/app)".
static bool is_perf_script(struct bytes text)
{
    return span_contains(text, "PERF_RECORD_") || span_contains(text, "/0x") ||
           (span_contains(text, "+0x") &&
            (span_contains(text, " (/") || span_contains(text, " ([")));
}

static bool has_cr_lines(struct bytes head)
{
    head.size = MIN(head.size, LOOKED_AT);
    return memchr(head.data, '\r', head.size - 1) && !memchr(head.data, '\n', head.size);
}

static enum file_kind kind_of_text(struct bytes head)
{
    struct text_lines lines = text_lines_of(head);
    bool is_blank_text = !text_lines_next(&lines);
    struct bytes text =
        span_first(head, head.size - lines.rest.size + MIN(lines.rest.size, LOOKED_AT));
    if (is_blank_text)
        return has_at(text, 0, "#!") ? FILE_SCRIPT : FILE_BLANK;
    if (is_unsymbolized(text))
        return FILE_UNSYMBOLIZED;
    if (is_instrumentation_text(text, lines.line))
        return FILE_INSTRUMENTATION;
    if (span_contains(text, "HeapProfileRecords:") || span_contains(text, "MemprofProfile:"))
        return FILE_MEMORY_PROFILE;
    if (has_cr_lines(text))
        return FILE_CR_LINES;
    if (has_at(text, 0, "#!") && !span_contains(text, "PERF_RECORD_"))
        return FILE_SCRIPT;
    return is_perf_script(text) ? FILE_PERF_SCRIPT : FILE_OTHER_TEXT;
}

enum file_kind file_kind_of(struct bytes head)
{
    if (head.size == byte_order_mark_size(head))
        return FILE_EMPTY;
    if (has_at(head, 2, "\xd0\xb1\xf4\xc9\x94\xa8\x53")) // After the number of the encoding.
        return FILE_LLVM_PROFILE;
    // A function may be named like a magic number, but the numbers after those have NUL bytes.
    if (!has_nul_within(head, 12) && starts_as_text_profile(head))
        return FILE_TEXT_PROFILE;
    if (has_at(head, 0, ELFMAG))
        return kind_of_elf(head);
    if (has_at(head, 0, "\xfflprofi\x81"))
        return kind_of_indexed(head);
    enum file_kind kind = kind_by_magic(head, magic_numbers, COUNT_OF(magic_numbers));
    if (kind != FILE_OTHER_BINARY)
        return kind;
    return has_nul_within(head, LOOKED_AT) ? kind_of_data(head) : kind_of_text(head);
}

bool file_kind_needs_more(struct bytes head)
{
    if (head.size < LOOKED_AT)
        return true;
    struct text_lines lines = text_lines_of(head);
    return !has_nul_within(head, LOOKED_AT) &&
           (!text_lines_next(&lines) || lines.rest.size < LOOKED_AT);
}

bool file_kind_at(const char *path, enum file_kind *kind)
{
    struct stat status;
    if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    struct input input;
    struct error *error = input_open(&input, path);
    bool readable = !error;
    error_free(error);
    *kind = file_kind_of(input.bytes);
    input_close(&input);
    return readable;
}
