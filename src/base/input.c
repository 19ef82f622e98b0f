#include "base/input.h"

#include "base/buffer.h"
#include "base/file_kind.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10 };

static struct error *read_to_end(int fd, const char *path, struct buffer *buffer)
{
    for (;;) {
        TRY_ALLOC(VEC_RESERVE(buffer, buffer->count + READ_SIZE));
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer->items + buffer->count, READ_SIZE));
        if (got <= 0)
            return got ? error_from_errno(path, "read") : NULL;
        buffer->count += (size_t)got;
    }
}

static struct error *load(struct input *input, int fd, const char *path)
{
    struct stat status;
    if (fstat(fd, &status))
        return error_from_errno(path, "read");
    if (S_ISDIR(status.st_mode))
        return error_wrong_file(path, FILE_DIRECTORY, WANTED_FILE);
    if (S_ISREG(status.st_mode) && status.st_size) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (data == MAP_FAILED)
            return error_from_errno(path, "read");
        *input = (struct input){{data, (size_t)status.st_size}, true};
        return NULL;
    }
    struct buffer buffer = {0};
    struct error *error = read_to_end(fd, path, &buffer);
    if (error)
        buffer_deinit(&buffer);
    input->bytes = (struct bytes){(const uint8_t *)buffer.items, buffer.count};
    return error;
}

struct error *input_open(struct input *input, const char *path)
{
    *input = (struct input){0};
    if (!strcmp(path, "-"))
        return load(input, STDIN_FILENO, path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(path, "open");
    struct error *error = load(input, fd, path);
    close(fd);
    return error;
}

void input_release(const struct input *input, struct bytes part)
{
    size_t start = (uintptr_t)part.data - (uintptr_t)input->bytes.data;
    if (!input->mapped || start > input->bytes.size || part.size > input->bytes.size - start)
        return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t first = roundup(start, page);
    size_t end = (start + part.size) / page * page;
    if (first < end)
        madvise((void *)(input->bytes.data + first), end - first, MADV_DONTNEED);
}

void input_close(struct input *input)
{
    if (input->mapped)
        munmap((void *)input->bytes.data, input->bytes.size);
    else
        free((void *)input->bytes.data);
    *input = (struct input){0};
}
