#include "base/output.h"

#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DRAIN_SIZE = 256 << 10, MAX_LINKS = 40 };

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

static struct error *open_temporary(struct output *out)
{
    TRY(find_destination(out));
    out->fd = temporary_open(&out->file, out->destination);
    out->temporary = out->file.path;
    return out->fd < 0 ? error_from_errno(out->path, "write") : NULL;
}

struct error *output_open(struct output *out, const char *path)
{
    bool standard = !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
    *out = (struct output){.path = standard ? "standard output" : path, .fd = -1};
    struct stat old;
    bool exists = !standard && stat(path, &old) == 0;
    if (standard || (exists && !S_ISREG(old.st_mode))) {
        out->fd = descriptor_past_standard(standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                                    : open(path, O_WRONLY | O_CLOEXEC));
        return out->fd < 0 ? error_from_errno(out->path, "write") : NULL;
    }
    // A bad name would otherwise show only when the file gets it, after all the work.
    if (!exists && (errno == ENAMETOOLONG || !*path))
        return error_from_errno(path, "write");
    struct error *error = open_temporary(out);
    if (error)
        return output_close(out, error);
    if (exists)
        fchmod(out->fd, old.st_mode & 0777); // Some file systems have no modes; that is no fault.
    return NULL;
}

static struct error *write_all(struct output *out, const void *bytes, size_t size)
{
    return descriptor_write(out->fd, bytes, size) ? NULL : error_from_errno(out->path, "write");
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
    if (out->temporary && !outcome) {
        if (!temporary_finish(&out->file, out->fd, out->destination))
            outcome = error_from_errno(out->path, "write");
    } else if (out->fd >= 0 && close(out->fd) && !outcome) {
        outcome = error_from_errno(out->path, "write");
    }
    temporary_deinit(&out->file);
    free(out->destination);
    buffer_deinit(&out->buffer);
    return outcome;
}
