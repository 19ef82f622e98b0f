#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct error no_memory = {
    ERROR_NO_MEMORY, "out of memory; allow the process more, or run it with fewer threads"};

struct error *error_no_memory(void)
{
    return &no_memory;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *error = malloc(sizeof *error);
    if (!error)
        return &no_memory;
    error->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&error->message, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return error;
    free(error);
    return &no_memory;
}

static const char *remedy_for(int code)
{
    switch (code) {
    case ENOENT:
    case ENOTDIR:
        return "; check the path";
    case EACCES:
    case EPERM:
    case EROFS:
        return "; check the permissions of the file and its directory";
    case EISDIR:
        return "; name a file";
    case ENOSPC:
        return "; free some space, or write elsewhere";
    case EDQUOT:
        return "; free some of your quota, or write elsewhere";
    case EFBIG:
        return "; raise the limit on file size (ulimit -f), or write to another file system";
    case EMFILE:
        return "; raise the limit on open files (ulimit -n)";
    case ENFILE:
        return "; close other programs' files, or raise the sysctl fs.file-max";
    case EPIPE:
        return "; its reader stopped early, so write to a file to get all of it";
    case EBADF:
        return "; the stream is closed, so redirect it or name a file";
    case ENAMETOOLONG:
        return "; choose a shorter name";
    default:
        return "";
    }
}

static enum error_kind kind_for(int code)
{
    if (code == EPIPE)
        return ERROR_CLOSED_PIPE;
    return code == ENOMEM ? ERROR_NO_MEMORY : ERROR_IO;
}

struct error *error_from_errno(const char *path, const char *action)
{
    int code = errno;
    char reason[128];
    return error_new(kind_for(code), "%s: cannot %s: %s%s", path, action,
                     strerror_r(code, reason, sizeof reason), remedy_for(code));
}

struct error *error_prefix(struct error *cause, const char *format, ...)
{
    char *prefix;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&prefix, format, arguments);
    va_end(arguments);
    if (length < 0)
        return cause;
    struct error *error = error_new(cause->kind, "%s%s", prefix, cause->message);
    free(prefix);
    error_free(cause);
    return error;
}

void error_free(struct error *error)
{
    if (!error || error == &no_memory)
        return;
    free(error->message);
    free(error);
}
