#include "base/temporary.h"

#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LISTED = 64, MAX_ATTEMPTS = 1000 };

// The hidden names that exist now, for temporaries_remove().
static char *_Atomic listed[MAX_LISTED];
static atomic_bool removing;

static void replace_listed(char *old, char *new)
{
    for (size_t i = 0; i < MAX_LISTED; i++)
        if (atomic_compare_exchange_strong(&listed[i], &(char *){old}, new))
            return;
}

void temporaries_remove(void)
{
    removing = true;
    for (size_t i = 0; i < MAX_LISTED; i++) {
        const char *name = listed[i];
        if (name)
            unlink(name);
    }
}

// Puts off this thread's signals while a name exists that nothing would remove.
static sigset_t block_signals(void)
{
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    return old;
}

static void restore_signals(const sigset_t *old)
{
    pthread_sigmask(SIG_SETMASK, old, NULL);
}

static void forget_path(struct temporary *file)
{
    if (file->is_named)
        replace_listed(file->path, NULL);
    if (!removing) // A handler in another thread may be reading it.
        free(file->path);
    *file = (struct temporary){0};
}

void temporary_deinit(struct temporary *file)
{
    int code = errno;
    if (file->is_named)
        unlink(file->path);
    forget_path(file);
    errno = code;
}

static int link_to(const char *nameless, const char *name)
{
    return linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

// Finds a free name in `directory`, for the file at `nameless` or else for a new one, whose
// descriptor it returns. Not mkstemp(), whose mode ignores the umask.
static int take_name(struct temporary *file, const char *directory, const char *nameless,
                     mode_t mode)
{
    static atomic_uint next;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        char *name;
        if (asprintf(&name, "%s/.csprof-%d-%u.tmp", directory, getpid(), next++) < 0)
            return -1;
        int result = nameless ? link_to(nameless, name)
                              : open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (result >= 0) {
            *file = (struct temporary){name, true};
            replace_listed(NULL, name);
            return result;
        }
        free(name);
        if (errno != EEXIST)
            break;
    }
    return -1;
}

static int open_named(struct temporary *file, const char *directory, mode_t mode)
{
    sigset_t old = block_signals();
    int fd = descriptor_past_standard(take_name(file, directory, NULL, mode));
    if (fd < 0)
        temporary_deinit(file);
    restore_signals(&old);
    return fd;
}

static int open_nameless(const char *directory, mode_t mode)
{
    return descriptor_past_standard(open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
}

// Only /proc can give a nameless file a name. It may be missing, or count processes as another
// namespace does, and children may not look into a process that has privileges of its own.
static char *path_in_proc(int fd)
{
    char self[16], *path;
    ssize_t length = readlink("/proc/self", self, sizeof self);
    if (length <= 0 || prctl(PR_GET_DUMPABLE) != 1 ||
        asprintf(&path, "/proc/%.*s/fd/%d", (int)length, self, fd) < 0)
        return NULL;
    struct stat ours, found;
    if (!fstat(fd, &ours) && !stat(path, &found) && ours.st_dev == found.st_dev &&
        ours.st_ino == found.st_ino)
        return path;
    free(path);
    return NULL;
}

static char *directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
}

int temporary_open(struct temporary *file, const char *destination)
{
    *file = (struct temporary){0};
    char *directory = directory_of(destination);
    if (!directory)
        return -1;
    int fd = open_nameless(directory, 0666);
    if (fd >= 0 && !(file->path = path_in_proc(fd)))
        close(fd);
    if (!file->path)
        fd = open_named(file, directory, 0666);
    free(directory);
    return fd;
}

int temporary_open_scratch(const char *directory)
{
    int fd = open_nameless(directory, 0600);
    if (fd >= 0)
        return fd;
    struct temporary file = {0};
    sigset_t old = block_signals();
    fd = open_named(&file, directory, 0600);
    temporary_deinit(&file);
    restore_signals(&old);
    return fd;
}

// A link cannot replace a file, so one that is to do that has a hidden name for a moment.
static bool give_name(struct temporary *file, const char *destination)
{
    if (!link_to(file->path, destination))
        return true;
    char *directory = errno == EEXIST ? directory_of(destination) : NULL;
    char *nameless = file->path;
    bool named = directory && take_name(file, directory, nameless, 0) >= 0;
    if (named)
        free(nameless);
    free(directory);
    return named;
}

static bool put_in_place(struct temporary *file, int fd, const char *destination)
{
    bool linked = file->is_named || give_name(file, destination);
    int code = errno;
    bool closed = !close(fd); // Some file systems report a failed write only now.
    if (!linked) {
        errno = code;
        return false;
    }
    if (file->is_named)
        return closed && !rename(file->path, destination);
    if (!closed)
        unlink(destination);
    return closed;
}

bool temporary_finish(struct temporary *file, int fd, const char *destination)
{
    sigset_t old = block_signals();
    bool finished = put_in_place(file, fd, destination);
    if (finished)
        forget_path(file);
    else
        temporary_deinit(file);
    restore_signals(&old);
    return finished;
}
