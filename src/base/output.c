#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAIN_SIZE = 256 << 10, MAX_LINKS = 40, MAX_TEMPORARY_NAMES = 1000 };

// The length of the directory part of `path`, with its last slash.
static int directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

// A symbolic link stays and its target is replaced, even a target that does not exist yet.
static struct error *find_destination(struct output *out)
{
    TRY_ALLOC(out->destination = strdup(out->path));
    for (int links = 0; links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(out->destination, target, sizeof target);
        if (length <= 0)
            return NULL;
        char *next;
        int kept = target[0] == '/' ? 0 : directory_length(out->destination);
        TRY_ALLOC(asprintf(&next, "%.*s%.*s", kept, out->destination, (int)length, target) >= 0);
        free(out->destination);
        out->destination = next;
    }
    errno = ELOOP;
    return error_from_errno(out->path, "write");
}

// Not mkstemp(), whose mode ignores the umask.
static struct error *create_temporary(struct output *out)
{
    TRY(find_destination(out));
    for (int attempt = 0;; attempt++) {
        char *name;
        TRY_ALLOC(asprintf(&name, "%.*s.csprof-%d-%d.tmp", directory_length(out->destination),
                           out->destination, getpid(), attempt) >= 0);
        out->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (out->fd >= 0) {
            out->temporary = name;
            return NULL;
        }
        free(name);
        if (errno != EEXIST || attempt == MAX_TEMPORARY_NAMES)
            return error_from_errno(out->path, "write");
    }
}

struct error *output_open(struct output *out, const char *path)
{
    *out = (struct output){.path = path, .fd = -1};
    bool standard = !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
    struct stat old;
    bool exists = !standard && stat(path, &old) == 0;
    if (standard || (exists && !S_ISREG(old.st_mode))) {
        out->fd =
            standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
        return out->fd < 0 ? error_from_errno(path, "write") : NULL;
    }
    struct error *error = create_temporary(out);
    if (error)
        return output_close(out, error);
    if (exists)
        fchmod(out->fd, old.st_mode & 0777); // Some file systems have no modes; that is no fault.
    return NULL;
}

static struct error *write_all(struct output *out, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(out->fd, bytes, size));
        if (written < 0)
            return error_from_errno(out->path, "write");
        bytes += written;
        size -= (size_t)written;
    }
    return NULL;
}

static struct error *flush(struct output *out)
{
    TRY_ALLOC(!out->buffer.failed);
    TRY(write_all(out, out->buffer.items, out->buffer.count));
    out->buffer.count = 0;
    return NULL;
}

struct error *output_drain(struct output *out)
{
    return out->buffer.count >= DRAIN_SIZE ? flush(out) : NULL;
}

struct error *output_write(struct output *out, const void *bytes, size_t size)
{
    TRY(flush(out));
    return write_all(out, bytes, size);
}

struct error *output_close(struct output *out, struct error *outcome)
{
    if (!outcome)
        outcome = flush(out);
    if (out->fd >= 0 && close(out->fd) && !outcome)
        outcome = error_from_errno(out->path, "write");
    if (out->temporary && !outcome && rename(out->temporary, out->destination))
        outcome = error_from_errno(out->path, "replace it");
    if (out->temporary && outcome)
        unlink(out->temporary);
    free(out->temporary);
    free(out->destination);
    buffer_deinit(&out->buffer);
    return outcome;
}
