//     csprof-recipe 1
//     compiler Clang 22.1
//     recipe probes+thinlto
//     program app.prof bin/app
//     source app.prof src/main.c
//     skip src/tool.c
//
// In a key, % and two hex digits stand for a byte.
#include "wrap/recipe.h"

#include "base/file_kind.h"
#include "base/input.h"
#include "base/output.h"
#include "base/text_lines.h"

#include <ctype.h>

#define MAGIC "csprof-recipe"
#define REMEDY "restore it from version control, or run csprof optimize again"

enum { VERSION = 1, LONGEST_RECIPE = 256 << 20 };

static void append_entry(struct buffer *text, const char *word, const char *file, const char *key)
{
    buffer_printf(text, "%s ", word);
    if (file)
        buffer_printf(text, "%s ", file);
    for (const uint8_t *c = (const uint8_t *)key; *c; c++) {
        bool is_at_edge = c == (const uint8_t *)key || !c[1];
        if (*c < ' ' || *c == '%' || (*c == ' ' && is_at_edge))
            buffer_printf(text, "%%%02x", *c);
        else
            buffer_char(text, (char)*c);
    }
    buffer_char(text, '\n');
}

static void append_settings(struct buffer *text, const struct recipe *recipe)
{
    struct compiler compiler = recipe->compiler;
    buffer_printf(text, MAGIC " %d\n# csprof optimize wrote this, and csprof build reads it.\n",
                  VERSION);
    if (compiler.family)
        buffer_printf(text, "compiler %s %u.%u\n", compiler_name(compiler.family), compiler.major,
                      compiler.minor);
    buffer_text(text, "recipe ");
    append_recipe_name(text, recipe->parts, compiler.family);
    buffer_char(text, '\n');
    if (recipe->level)
        buffer_printf(text, "level %s\n", recipe->level);
    if (recipe->links_with_lld)
        buffer_text(text, "linker lld\n");
    if (recipe->has_plain_names)
        buffer_text(text, "names plain\n");
}

struct error *recipe_write(const struct recipe *recipe, const char *path)
{
    struct output out;
    TRY(output_open(&out, path));
    append_settings(&out.buffer, recipe);
    for (size_t i = 0; i < recipe->programs.count; i++) {
        const struct recipe_entry *program = &recipe->programs.items[i];
        append_entry(&out.buffer, "program", program->profile ? program->profile : "-",
                     program->key);
        if (program->layout)
            append_entry(&out.buffer, "layout", program->layout, program->key);
    }
    for (size_t i = 0; i < recipe->sources.count; i++) {
        const struct recipe_entry *source = &recipe->sources.items[i];
        if (source->is_skipped)
            append_entry(&out.buffer, "skip", NULL, source->key);
        else
            append_entry(&out.buffer, "source", source->profile ? source->profile : "-",
                         source->key);
    }
    buffer_text(&out.buffer, "end\n");
    return output_close(&out, NULL);
}

struct recipe_reader {
    const char *path;
    struct text_lines lines;
    struct bytes rest; // Of the line.
    struct arena *arena;
    struct recipe *recipe;
    bool has_name;
};

static struct error *bad_line(const struct recipe_reader *reader, const char *problem)
{
    return error_new(ERROR_BAD_DATA, "%s:%zu: %s; " REMEDY, reader->path,
                     MAX(reader->lines.number, 1), problem);
}

static bool next_line(struct recipe_reader *reader)
{
    bool found = text_lines_next(&reader->lines);
    reader->rest = span_trimmed(reader->lines.line);
    return found;
}

static struct bytes take_field(struct recipe_reader *reader)
{
    size_t size = 0;
    while (size < reader->rest.size && !is_blank(reader->rest.data[size]))
        size++;
    struct bytes field = span_first(reader->rest, size);
    reader->rest = span_trimmed(span_from(reader->rest, size));
    return field;
}

static struct error *read_key(struct recipe_reader *reader, const char **out)
{
    char *key = arena_string(reader->arena, (const char *)reader->rest.data, reader->rest.size);
    TRY_ALLOC(*out = key);
    for (const char *c = key; (*key = *c); c++, key++) {
        if (*c == '%' && isxdigit((uint8_t)c[1]) && isxdigit((uint8_t)c[2])) {
            *key = (char)strtoul((char[]){c[1], c[2], 0}, NULL, 16);
            c += 2;
        }
    }
    return **out ? NULL : bad_line(reader, "the path is missing");
}

// Replacing a folder removes the files that its recipe names, so none may lie elsewhere.
static struct error *read_file_name(struct recipe_reader *reader, const char **out)
{
    struct bytes name = take_field(reader);
    if (span_is_like(name, "-"))
        return NULL;
    if (!name.size || span_find(name, '/') != NOT_FOUND || span_find(name, 0) != NOT_FOUND)
        return bad_line(reader, "the name of a file in this folder is expected");
    TRY_ALLOC(*out = arena_string(reader->arena, (const char *)name.data, name.size));
    return NULL;
}

static struct error *read_entry(struct recipe_reader *reader, bool is_skipped,
                                recipe_entries *entries)
{
    struct recipe_entry entry = {.is_skipped = is_skipped};
    if (!is_skipped)
        TRY(read_file_name(reader, &entry.profile));
    TRY(read_key(reader, &entry.key));
    TRY_ALLOC(VEC_PUSH(entries, entry));
    return NULL;
}

static struct error *read_layout(struct recipe_reader *reader)
{
    recipe_entries *programs = &reader->recipe->programs;
    const char *file = NULL, *key;
    TRY(read_file_name(reader, &file));
    TRY(read_key(reader, &key));
    if (!programs->count || strcmp(VEC_LAST(programs).key, key) != 0)
        return bad_line(reader, "a layout must follow the line of its program");
    VEC_LAST(programs).layout = file;
    return NULL;
}

static struct error *read_compiler(struct recipe_reader *reader)
{
    if (reader->has_name)
        return bad_line(reader, "the compiler must come before the recipe's name");
    struct bytes name = take_field(reader);
    uint64_t major, minor;
    bool has_version = span_take_number(&reader->rest, &major) && span_take(&reader->rest, ".") &&
                       span_number(reader->rest, &minor);
    for (enum compiler_family family = COMPILER_CLANG; family <= COMPILER_RUSTC; family++) {
        if (has_version && span_is_like(name, compiler_name(family))) {
            reader->recipe->compiler = (struct compiler){family, (unsigned)major, (unsigned)minor};
            return NULL;
        }
    }
    return bad_line(reader, "Clang, GCC or rustc is expected, and a version such as 12.2");
}

static struct error *read_name(struct recipe_reader *reader)
{
    struct recipe *recipe = reader->recipe;
    reader->has_name = true;
    if (!parts_named(reader->rest, recipe->compiler.family, &recipe->parts) ||
        (recipe->parts && !recipe->compiler.family))
        return bad_line(reader, "this csprof knows no such recipe for the compiler above");
    return NULL;
}

static struct error *read_level(struct recipe_reader *reader)
{
    static const char *const levels[] = {"-O1", "-O2", "-O3"};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (span_is_like(reader->rest, levels[i]))
            reader->recipe->level = levels[i];
    return reader->recipe->level ? NULL : bad_line(reader, "-O1, -O2 or -O3 is expected");
}

static struct error *read_line(struct recipe_reader *reader)
{
    struct recipe *recipe = reader->recipe;
    struct bytes word = take_field(reader);
    if (span_is_like(word, "source") || span_is_like(word, "skip"))
        return read_entry(reader, span_is_like(word, "skip"), &recipe->sources);
    if (span_is_like(word, "program"))
        return read_entry(reader, false, &recipe->programs);
    if (span_is_like(word, "layout"))
        return read_layout(reader);
    if (span_is_like(word, "compiler"))
        return read_compiler(reader);
    if (span_is_like(word, "recipe"))
        return read_name(reader);
    if (span_is_like(word, "level"))
        return read_level(reader);
    if (span_is_like(word, "linker") && span_is_like(reader->rest, "lld"))
        recipe->links_with_lld = true;
    else if (span_is_like(word, "names") && span_is_like(reader->rest, "plain"))
        recipe->has_plain_names = true;
    else
        return bad_line(reader, span_starts_with(word, "<<<<<<<")
                                    ? "a merge has left a conflict here"
                                    : "a recipe has no such line");
    return NULL;
}

static struct error *read_header(struct recipe_reader *reader, struct bytes file)
{
    TRY(check_is_list(reader->path, file));
    if (file.size > LONGEST_RECIPE)
        return error_new(ERROR_UNSUPPORTED, "%s: a recipe has at most 256 MiB; " REMEDY,
                         reader->path);
    reader->lines = text_lines_of(file);
    uint64_t version;
    if (!next_line(reader) || !span_is_like(take_field(reader), MAGIC) ||
        !span_number(reader->rest, &version))
        return bad_line(reader, "a recipe starts with '" MAGIC " 1'");
    if (version != VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s:%zu: the recipe has version %llu, and this csprof reads version %d; "
                         "upgrade csprof",
                         reader->path, reader->lines.number, (unsigned long long)version, VERSION);
    return NULL;
}

static struct error *read_body(struct recipe_reader *reader)
{
    while (next_line(reader) && !span_is_like(reader->rest, "end"))
        TRY(read_line(reader));
    if (!reader->rest.size)
        return bad_line(reader, "the file is cut short, as its last line is not 'end'");
    if (!reader->has_name)
        return bad_line(reader, "no line has named the recipe");
    if (next_line(reader))
        return bad_line(reader, "there is more after the line 'end'");
    recipe_sort(&reader->recipe->sources);
    recipe_sort(&reader->recipe->programs);
    return NULL;
}

static struct error *read_recipe_file(struct recipe_reader *reader)
{
    struct input file;
    TRY(input_open(&file, reader->path));
    struct error *error = read_header(reader, file.bytes);
    if (!error && reader->recipe)
        error = read_body(reader);
    input_close(&file);
    return error;
}

struct error *recipe_read(const char *path, struct arena *arena, struct recipe *out)
{
    return read_recipe_file(&(struct recipe_reader){.path = path, .arena = arena, .recipe = out});
}

struct error *recipe_check_header(const char *path)
{
    return read_recipe_file(&(struct recipe_reader){.path = path});
}
