// Each list has one item to a line. Blank lines, comments that start with '#', blanks around an
// item and a byte-order mark are ignored.
#include "jobs/merge/lists.h"

#include "base/file_kind.h"
#include "base/input.h"
#include "base/text_lines.h"
#include "jobs/merge/merge.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

typedef struct error *line_handler(void *context, struct bytes line);

static struct error *handle_lines(const char *path, struct bytes rest, line_handler *handle,
                                  void *context)
{
    TRY(check_is_list(path, rest));
    for (struct text_lines lines = text_lines_of(rest); text_lines_next(&lines);) {
        struct error *error = handle(context, span_trimmed(lines.line));
        if (error)
            return error_prefix(error, "%s:%zu: ", path, lines.number);
    }
    return NULL;
}

static struct error *read_lines(const char *path, line_handler *handle, void *context)
{
    struct input input;
    TRY(input_open(&input, path));
    struct error *error = handle_lines(path, input.bytes, handle, context);
    input_close(&input);
    return error;
}

static struct error *add_file(struct merge_inputs *inputs, const char *path, uint64_t weight)
{
    TRY_ALLOC(path && VEC_PUSH(inputs, (struct merge_input){path, weight}));
    return NULL;
}

static struct error *add_found(struct merge_inputs *inputs, FTS *tree, const char *top,
                               uint64_t weight)
{
    for (const FTSENT *found; (found = fts_read(tree));) {
        if (found->fts_info == FTS_F) {
            TRY(add_file(inputs, arena_string(&inputs->paths, found->fts_path, found->fts_pathlen),
                         weight));
        } else if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR ||
                   found->fts_info == FTS_NS) {
            errno = found->fts_errno;
            return error_from_errno(found->fts_path, "read");
        }
    }
    return errno ? error_from_errno(top, "read") : NULL;
}

static struct error *add_path(struct merge_inputs *inputs, struct bytes text, uint64_t weight)
{
    char *path = arena_string(&inputs->paths, (const char *)text.data, text.size);
    TRY_ALLOC(path);
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status))
        return error_from_errno(path, "open");
    if (!S_ISDIR(status.st_mode))
        return add_file(inputs, path, weight);
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL, NULL);
    if (!tree)
        return error_from_errno(path, "read");
    struct error *error = add_found(inputs, tree, path, weight);
    fts_close(tree);
    return error;
}

static struct error *add_weighted_path(struct merge_inputs *inputs, struct bytes text)
{
    size_t comma = span_find(text, ',');
    uint64_t weight;
    if (comma == NOT_FOUND || !span_number(span_trimmed(span_first(text, comma)), &weight) ||
        !weight)
        return error_new(ERROR_USAGE,
                         "'%.*s' is not WEIGHT,FILE; give a whole number of 1 or more "
                         "before the first comma",
                         (int)MIN(text.size, PATH_MAX), text.data);
    return add_path(inputs, span_trimmed(span_from(text, comma + 1)), weight);
}

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

struct error *merge_inputs_add(struct merge_inputs *inputs, const char *path)
{
    return add_path(inputs, bytes_of(path), 1);
}

struct error *merge_inputs_add_weighted(struct merge_inputs *inputs, const char *text)
{
    return add_weighted_path(inputs, bytes_of(text));
}

static struct error *add_input_line(void *inputs, struct bytes line)
{
    return span_find(line, ',') == NOT_FOUND ? add_path(inputs, line, 1)
                                             : add_weighted_path(inputs, line);
}

struct error *merge_inputs_add_listed(struct merge_inputs *inputs, const char *list)
{
    return read_lines(list, add_input_line, inputs);
}

void merge_inputs_deinit(struct merge_inputs *inputs)
{
    VEC_FREE(inputs);
    arena_deinit(&inputs->paths);
}

struct renaming_reader {
    struct renaming *renaming;
    struct names *names;
};

static struct bytes take_word(struct bytes *text)
{
    size_t size = 0;
    while (size < text->size && !is_blank(text->data[size]))
        size++;
    struct bytes word = span_first(*text, size);
    *text = span_trimmed(span_from(*text, size));
    return word;
}

static struct error *add_renaming_line(void *context, struct bytes line)
{
    const struct renaming_reader *reader = context;
    struct bytes old_name = take_word(&line);
    struct bytes new_name = take_word(&line);
    if (!new_name.size || line.size)
        return error_new(ERROR_BAD_DATA, "expected two names; write the line as 'OLD NEW'");
    struct renaming_entry *entry =
        renaming_put(reader->renaming, guid_of((const char *)old_name.data, old_name.size));
    TRY_ALLOC(entry);
    if (!entry->value) // The first line for a name wins.
        TRY_ALLOC(entry->value =
                      names_intern(reader->names, (const char *)new_name.data, new_name.size));
    return NULL;
}

struct error *read_renaming(const char *path, struct renaming *renaming, struct names *names)
{
    return read_lines(path, add_renaming_line, &(struct renaming_reader){renaming, names});
}

static struct error *add_symbol_line(void *context, struct bytes line)
{
    struct profile *profile = context;
    const struct name *name = names_intern(&profile->names, (const char *)line.data, line.size);
    TRY_ALLOC(name && VEC_PUSH(&profile->symbols, name));
    return NULL;
}

struct error *read_symbol_list(const char *path, struct profile *profile)
{
    return read_lines(path, add_symbol_line, profile);
}
