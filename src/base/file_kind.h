// Tells what a file is from its first bytes, and words the error for a file in the wrong place.
// Every reader asks here, so a kind of file has one name and one remedy in all commands.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

enum file_kind {
#define KIND(kind, name, remedy) kind,
#include "base/file_kinds.def"
#undef KIND
};

enum file_wanted {
    WANTED_FILE,
    WANTED_RECORDING,
    WANTED_PERF_DATA,
    WANTED_PERF_SCRIPT,
    WANTED_PERF_DUMP,
    WANTED_BINARY,
    WANTED_PROFILE,
    WANTED_UNSYMBOLIZED,
    WANTED_LIST,
    WANTED_INSPECTABLE,
};

// `head` is all of the file, or so much of its start that file_kind_needs_more() is false.
enum file_kind file_kind_of(struct bytes head);

// Text is told by its first lines, which may be long and come after any number of comments.
bool file_kind_needs_more(struct bytes head);

// False for all but a regular file that can be read: looking into a pipe would take from it.
bool file_kind_at(const char *path, enum file_kind *kind);

static inline bool file_is_profile(enum file_kind kind)
{
    return kind == FILE_TEXT_PROFILE || kind == FILE_LLVM_PROFILE || kind == FILE_GCC_PROFILE;
}

// "PATH: this is NAME, where WANTED is expected; REMEDY".
MAKES_ERROR struct error *error_wrong_file(const char *path, enum file_kind kind,
                                           enum file_wanted wanted);

// Text of no known kind may be the wanted file with a slip in it. So its reader has a try, and what
// it found wrong, which this consumes, becomes the second line. NULL if `fault` is NULL.
MUST_CHECK struct error *error_unknown_text(const char *path, enum file_wanted wanted,
                                            struct error *fault);

// For lists of names, paths or flags, which may look like any kind of text.
MUST_CHECK struct error *check_is_list(const char *path, struct bytes file);

// 3 if the text starts with UTF-8's byte-order mark, and else 0.
size_t byte_order_mark_size(struct bytes head);
