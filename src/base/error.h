// base/ has the plumbing that every layer uses: errors, containers, cursors, files and threads.
// Errors are values: a function that can fail returns NULL, or an error that the caller passes on
// or frees. A message names the file, the place in it, and the remedy:
//     app: .pseudo_probe_desc+0x1c4: descriptor ends early; rebuild the binary
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum error_kind {
    ERROR_USAGE,       // The request is wrong, whatever the files hold.
    ERROR_BAD_DATA,    // A file is damaged, empty or of the wrong kind.
    ERROR_UNSUPPORTED, // A file is sound, but beyond our features or limits.
    ERROR_IO,
    ERROR_CLOSED_PIPE, // A write failed because the reader has stopped.
    ERROR_NO_MEMORY,
};

struct error {
    enum error_kind kind;
    char *message;
};

// None of these returns NULL: without memory for the message, they return error_no_memory().
#define MAKES_ERROR MUST_CHECK __attribute__((returns_nonnull, cold))

MAKES_ERROR struct error *error_no_memory(void);
MAKES_ERROR PRINTF_LIKE(2) struct error *error_new(enum error_kind kind, const char *format, ...);

// "PATH: cannot ACTION: reason; remedy", from errno.
MAKES_ERROR struct error *error_from_errno(const char *path, const char *action);

// Puts text before the message of `cause`, which it consumes.
MAKES_ERROR PRINTF_LIKE(2) struct error *error_prefix(struct error *cause, const char *format, ...);

void error_free(struct error *error);

// Keeps `first` if there is one, and else `second`. The other is freed.
MUST_CHECK static inline struct error *first_error(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_free(second);
    return first;
}

// Returns from the calling function if `call` failed.
#define TRY(call)                          \
    do {                                   \
        struct error *try_error_ = (call); \
        if (try_error_)                    \
            return try_error_;             \
    } while (0)

// Returns error_no_memory() from the calling function if `allocated` is false or NULL.
#define TRY_ALLOC(allocated)          \
    do {                              \
        if (!(allocated))             \
            return error_no_memory(); \
    } while (0)
