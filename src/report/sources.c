#include "report/sources.h"

#include "base/buffer.h"
#include "base/span.h"

#include <sys/stat.h>

enum { MAX_SOURCE_SIZE = 64 << 20 };

// The path comes from the binary, so it may name anything, such as a pipe that never ends.
static struct error *try_path(const struct sources *sources, const char *path,
                              struct source_file *file)
{
    struct stat source, binary;
    if (!strcmp(path, "-") || stat(path, &source) || !S_ISREG(source.st_mode) || !source.st_size ||
        source.st_size > MAX_SOURCE_SIZE)
        return NULL;
    struct error *error = input_open(&file->input, path);
    file->found = !error;
    if (error && error->kind == ERROR_NO_MEMORY)
        return error;
    error_free(error);
    file->newer = !stat(sources->binary_path, &binary) && source.st_mtime > binary.st_mtime;
    return NULL;
}

static struct error *find_file(const struct sources *sources, const char *path,
                               struct source_file *file)
{
    struct buffer moved = {0};
    struct error *error = NULL;
    for (const char *tail = path; sources->directory && tail && !file->found && !error;) {
        moved.count = 0;
        buffer_printf(&moved, "%s/%s", sources->directory, tail);
        error = try_path(sources, buffer_string(&moved), file);
        tail = strchr(tail, '/');
        tail = tail ? tail + 1 : NULL;
    }
    bool failed = moved.failed;
    buffer_deinit(&moved);
    TRY(error);
    TRY_ALLOC(!failed);
    return file->found ? NULL : try_path(sources, path, file);
}

static struct error *index_lines(struct source_file *file)
{
    struct bytes rest = file->input.bytes;
    span_take(&rest, "\xef\xbb\xbf");
    for (;;) {
        TRY_ALLOC(VEC_PUSH(&file->starts, file->input.bytes.size - rest.size));
        if (!rest.size)
            return NULL;
        size_t end = span_find(rest, '\n');
        rest = span_from(rest, end == NOT_FOUND ? rest.size : end + 1);
    }
}

struct error *sources_get(struct sources *sources, const char *path, const struct source_file **out)
{
    const struct name *name = names_intern(&sources->paths, path, strlen(path));
    TRY_ALLOC(name);
    if (name->id == sources->files.count) {
        TRY_ALLOC(VEC_PUSH(&sources->files, (struct source_file){.path = name->text}));
        struct source_file *file = &VEC_LAST(&sources->files);
        TRY(find_file(sources, path, file));
        if (file->found)
            TRY(index_lines(file));
    }
    *out = &sources->files.items[name->id];
    return NULL;
}

struct bytes source_line(const struct source_file *file, size_t number)
{
    struct bytes line = span_first(file->input.bytes, file->starts.items[number]);
    line = span_from(line, file->starts.items[number - 1]);
    while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
        line.size--;
    return line;
}

void sources_deinit(struct sources *sources)
{
    for (size_t i = 0; i < sources->files.count; i++) {
        input_close(&sources->files.items[i].input);
        VEC_FREE(&sources->files.items[i].starts);
    }
    VEC_FREE(&sources->files);
    names_deinit(&sources->paths);
}
