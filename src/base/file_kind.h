// Tells what a file is from its first bytes.
#pragma once

#include "base/cursor.h"

enum file_kind {
    FILE_EMPTY,
    FILE_PERF_DATA,
    FILE_PERF_DATA_BIG_ENDIAN,
    FILE_ELF,
    FILE_PROFILE,
    FILE_COUNTS,
    FILE_COMPRESSED, // By gzip, zstd, xz or bzip2.
    FILE_UTF16,
    FILE_CR_LINES, // Text whose lines end in a carriage return alone.
    FILE_OTHER_BINARY,
    FILE_OTHER_TEXT, // Which may be that of `perf script`.
};

enum { FILE_HEAD_SIZE = 4 << 10 };

// `head` is the first FILE_HEAD_SIZE bytes, or all of a shorter file.
enum file_kind file_kind_of(struct bytes head);

// 3 if the text starts with UTF-8's byte-order mark, and else 0.
size_t byte_order_mark_size(struct bytes head);
