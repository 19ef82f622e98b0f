// A step is its structure, as it lies in memory, and then its strings. One program writes and
// reads.
#include "wrap/build_log.h"

#include "base/descriptor.h"
#include "base/input.h"
#include "base/numbers.h"

#include <fcntl.h>
#include <unistd.h>

#define STRINGS_OF(step) \
    {&(step).path, &(step).key, &(step).level, &(step).object, &(step).tool, &(step).detail}

void append_build_step(struct buffer *steps, const struct build_step *step)
{
    buffer_append(steps, step, sizeof *step);
    const char *const *strings[] = STRINGS_OF(*step);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        buffer_text(steps, *strings[i] ? *strings[i] : "");
        buffer_char(steps, 0);
    }
}

// One write in append mode is not mixed with another process's.
struct error *build_log_append(const char *path, const struct buffer *steps)
{
    TRY_ALLOC(!steps->failed);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    struct error *error = fd < 0 || !descriptor_write(fd, steps->items, steps->count)
                              ? error_from_errno(path, "write")
                              : NULL;
    if (fd >= 0)
        close(fd);
    return error;
}

struct error *build_log_read(const char *path, struct arena *arena, build_steps *out)
{
    struct input file;
    TRY(input_open(&file, path));
    struct bytes log = {arena_copy(arena, file.bytes.data, file.bytes.size, 1), file.bytes.size};
    input_close(&file);
    TRY_ALLOC(log.data);
    for (struct cursor c = cursor_at(log, 0); cursor_left(&c) >= sizeof(struct build_step);) {
        struct build_step step;
        memcpy(&step, cursor_bytes(&c, sizeof step).data, sizeof step);
        const char **strings[] = STRINGS_OF(step);
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            *strings[i] = (const char *)cursor_string(&c).data;
        TRY_ALLOC(c.overrun || VEC_PUSH(out, step));
    }
    return NULL;
}
