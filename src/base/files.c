#include "base/files.h"

#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

static struct error *copy_into(int source, mode_t mode, const char *to)
{
    unlink(to);
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0)
        return error_from_errno(to, "write");
    ssize_t sent;
    do
        sent = sendfile(copy, source, NULL, 1 << 30);
    while (sent > 0);
    struct error *error = sent ? error_from_errno(to, "write") : NULL;
    fchmod(copy, mode & 0777);
    return close(copy) && !error ? error_from_errno(to, "write") : error;
}

struct error *file_copy(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return error_from_errno(from, "read");
    struct stat status;
    struct error *error = fstat(source, &status) ? error_from_errno(from, "read")
                                                 : copy_into(source, status.st_mode, to);
    close(source);
    return error;
}

struct error *file_write(const char *path, struct bytes bytes)
{
    struct output out;
    TRY(output_open(&out, path));
    return output_close(&out, output_write(&out, bytes.data, bytes.size));
}

struct error *folder_make(const char *path)
{
    char part[PATH_MAX];
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        snprintf(part, sizeof part, "%.*s", (int)(end - path), path);
        if (mkdir(part, 0777) && errno != EEXIST)
            return error_from_errno(part, "make the folder");
    }
    return NULL;
}

struct error *folder_make_unique(const char *parent, struct arena *arena, const char **out)
{
    if (!parent)
        parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    char real[PATH_MAX];
    if (!realpath(parent, real))
        return error_from_errno(parent, "keep temporary files there (TMPDIR)");
    char *path = arena_printf(arena, "%s/csprof-XXXXXX", real);
    TRY_ALLOC(path);
    if (!mkdtemp(path))
        return error_from_errno(parent, "keep temporary files there (TMPDIR)");
    *out = path;
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    if (path)
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *path_below(const char *root, const char *path)
{
    size_t length = root[1] ? strlen(root) : 0;
    return !strncmp(root, path, length) && path[length] == '/' ? path + length + 1 : NULL;
}
