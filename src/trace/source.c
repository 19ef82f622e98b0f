#include "trace/source.h"

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/file_kind.h"
#include "base/numbers.h"
#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_SIZE = 64 << 10, PIPE_SIZE = 1 << 20, FIRST_HEAD = 4 << 10, LONGEST_HEAD = 16 << 20 };

struct error *part_read(const struct part *part, uint64_t offset, void *into, size_t size,
                        size_t *got)
{
    *got = 0;
    uint64_t in_head = offset - part->head_offset;
    if (in_head < part->head.size) {
        *got = MIN(size, part->head.size - in_head);
        memcpy(into, part->head.data + in_head, *got);
    }
    while (*got < size) {
        char *at = (char *)into + *got;
        ssize_t more = part->seekable ? pread(part->fd, at, size - *got, (off_t)(offset + *got))
                                      : read(part->fd, at, size - *got);
        if (more > 0)
            *got += (size_t)more;
        else if (!more)
            break;
        else if (errno != EINTR)
            return error_from_errno(part->path, "read");
    }
    return NULL;
}

struct error *part_read_all(const struct part *part, uint64_t offset, void *into, size_t size)
{
    size_t got;
    TRY(part_read(part, offset, into, size, &got));
    if (got < size)
        return error_new(ERROR_IO, "%s: the file shrank while it was read; wait for its writer",
                         part->path);
    return NULL;
}

struct error *part_hold(struct part *part, uint64_t offset, size_t size, struct arena *arena)
{
    struct buffer held = {0};
    struct error *error = NULL;
    char bytes[COPY_SIZE];
    for (size_t got = sizeof bytes; !error && got == sizeof bytes && !held.failed;) {
        error =
            part_read(part, offset + held.count, bytes, MIN(sizeof bytes, size - held.count), &got);
        buffer_append(&held, bytes, got);
    }
    struct bytes head = {arena_copy(arena, held.items, held.count, 1), held.count};
    bool copied = head.data && !held.failed;
    buffer_deinit(&held);
    TRY(error);
    TRY_ALLOC(copied);
    part->head = head;
    part->head_offset = offset;
    part->file_size = offset + head.size;
    return NULL;
}

struct error *spool_open(struct part *spool)
{
    const char *directory = secure_getenv("TMPDIR");
    if (!directory || !*directory)
        directory = "/var/tmp";
    *spool =
        (struct part){.path = directory, .fd = temporary_open_scratch(directory), .seekable = true};
    if (spool->fd < 0)
        return error_from_errno(directory, "make a temporary file here (TMPDIR sets the place)");
    return NULL;
}

struct error *spool_append(struct part *spool, const void *bytes, size_t size)
{
    if (!descriptor_write(spool->fd, bytes, size))
        return error_from_errno(spool->path, "write a temporary file (TMPDIR sets the place)");
    spool->file_size += size;
    return NULL;
}

static struct error *copy_to_spool(const struct part *part, struct part *spool)
{
    char bytes[COPY_SIZE];
    for (size_t got = sizeof bytes; got == sizeof bytes;) {
        TRY(part_read(part, spool->file_size, bytes, sizeof bytes, &got));
        TRY(spool_append(spool, bytes, got));
    }
    return NULL;
}

struct error *part_make_seekable(struct part *part)
{
    if (part->seekable)
        return NULL;
    struct part spool;
    TRY(spool_open(&spool));
    struct error *error = copy_to_spool(part, &spool);
    close(part->fd);
    part->fd = spool.fd;
    part->seekable = true;
    part->end = part->file_size = spool.file_size;
    return error;
}

static struct error *add_part(struct source *source, const char *path)
{
    bool standard_input = !strcmp(path, "-");
    path = standard_input ? "standard input" : arena_string(&source->arena, path, strlen(path));
    TRY_ALLOC(path && VEC_RESERVE(&source->parts, source->parts.count + 1));
    int fd =
        standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(path, "open");
    struct part *part = &source->parts.items[source->parts.count++];
    *part = (struct part){.path = path, .fd = fd, .end = UINT64_MAX};

    struct stat status;
    if (fstat(fd, &status))
        return error_from_errno(path, "read");
    part->seekable = S_ISREG(status.st_mode);
    if (part->seekable)
        part->end = part->file_size = (uint64_t)status.st_size;
    else
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); // Lets the writer run ahead; a refusal costs only time.
    return NULL;
}

static struct error *add_matches(struct source *source, const char *pattern)
{
    glob_t found;
    int status = glob(pattern, 0, NULL, &found);
    struct error *error = status == GLOB_NOSPACE ? error_no_memory() : NULL;
    for (size_t i = 0; !status && !error && i < found.gl_pathc; i++)
        error = add_part(source, found.gl_pathv[i]);
    globfree(&found);
    return error;
}

struct error *source_add_siblings(struct source *source)
{
    if (source->parts.count > 1)
        return NULL;
    struct buffer pattern = {0};
    for (const char *c = source->parts.items[0].path; *c; c++)
        buffer_printf(&pattern, "%s%c", strchr("\\*?[", *c) ? "\\" : "", *c);
    buffer_text(&pattern, ".[0-9]*");
    const char *text = buffer_string(&pattern);
    struct error *error = pattern.failed ? error_no_memory() : add_matches(source, text);
    buffer_deinit(&pattern);
    return error;
}

static struct error *add_directory(struct source *source, const char *path)
{
    char *first;
    TRY_ALLOC(asprintf(&first, "%s/data", path) >= 0);
    struct error *error;
    if (access(first, F_OK) && errno == ENOENT)
        error = error_wrong_file(path, FILE_DIRECTORY, WANTED_RECORDING);
    else
        error = add_part(source, first);
    free(first);
    return error ? error : source_add_siblings(source);
}

// Reads as much as it takes to tell what the part is.
static struct error *read_head(struct part *part, struct arena *arena)
{
    for (size_t size = FIRST_HEAD;; size *= 4) {
        uint8_t *head = ARENA_ARRAY(arena, uint8_t, size);
        TRY_ALLOC(head);
        size_t got;
        TRY(part_read(part, 0, head, size, &got));
        part->head = (struct bytes){head, got};
        if (got < size || size == LONGEST_HEAD || !file_kind_needs_more(part->head))
            return NULL;
    }
}

struct error *source_open(struct source *source, const char *path)
{
    *source = (struct source){0};
    struct stat status;
    bool directory = strcmp(path, "-") != 0 && !stat(path, &status) && S_ISDIR(status.st_mode);
    TRY(directory ? add_directory(source, path) : add_part(source, path));
    return read_head(&source->parts.items[0], &source->arena);
}

void source_close(struct source *source)
{
    for (size_t i = 0; i < source->parts.count; i++)
        close(source->parts.items[i].fd);
    VEC_FREE(&source->parts);
    arena_deinit(&source->arena);
}
