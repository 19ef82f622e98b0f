// Reads GCC's AutoFDO format, which gcc.h describes. It has no totals, so they are summed.
#include "base/buffer.h"
#include "format/gcc.h"
#include "format/reader.h"

#include <inttypes.h>

enum { SUMMARY_COUNTERS = 5, SUMMARY_ENTRY_SIZE = 20, WORD_SIZE = 4 };

struct open_instance {
    uint32_t inlinees_left;
    uint64_t total;
};

struct gcc_reader {
    struct profile_reader *reader;
    struct cursor at;
    uint32_t version;
    VEC(struct bytes) files;
    VEC(const struct name *) names;
    VEC(struct open_instance) open;
};

static struct error *damaged(const struct gcc_reader *gcc, const char *problem)
{
    return error_new(ERROR_BAD_DATA, "%s: offset %zu: %s; " DAMAGE_REMEDY, gcc->reader->path,
                     gcc->at.pos, gcc->at.overrun ? "the data end early" : problem);
}

static struct error *check(const struct gcc_reader *gcc)
{
    return gcc->at.overrun ? damaged(gcc, "") : NULL;
}

// Writers disagree on the lengths of sections, and GCC ignores them.
static struct error *enter_section(struct gcc_reader *gcc, uint32_t tag)
{
    if (cursor_u32(&gcc->at) != tag)
        return damaged(gcc, "a section has the wrong tag");
    cursor_u32(&gcc->at);
    return check(gcc);
}

static struct error *read_version(struct gcc_reader *gcc)
{
    cursor_u32(&gcc->at);
    uint32_t version = cursor_u32(&gcc->at);
    cursor_u32(&gcc->at);
    TRY(check(gcc));
    gcc->version = (uint32_t)gcc_version_of(version);
    if (!gcc->version || gcc->version > GCC_NEWEST_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: the GCC profile has version %" PRIu32
                         " and csprof reads 1 to %d; make it again with --gcov-version=%d",
                         gcc->reader->path, version, GCC_NEWEST_VERSION, GCC_NEWEST_VERSION);
    gcc->reader->profile->gcov_version = gcc->version;
    return NULL;
}

static struct error *skip_summary(struct gcc_reader *gcc)
{
    if (cursor_u32(&gcc->at) != GCC_TAG_SUMMARY)
        return damaged(gcc, "the summary is missing");
    cursor_skip(&gcc->at, SUMMARY_COUNTERS * sizeof(uint64_t));
    cursor_skip(&gcc->at, saturating_multiply(cursor_u64(&gcc->at), SUMMARY_ENTRY_SIZE));
    return check(gcc);
}

static struct error *read_string(struct gcc_reader *gcc, struct bytes *text)
{
    uint64_t size = cursor_u32(&gcc->at);
    *text = cursor_bytes(&gcc->at, gcc->version == 1 ? size * WORD_SIZE : size);
    TRY(check(gcc));
    text->size = strnlen((const char *)text->data, text->size);
    return NULL;
}

// Only a namesake needs its file. NULL if memory ran out.
static const struct name *name_in_file(struct gcc_reader *gcc, struct bytes text, uint32_t file)
{
    const uint8_t *suffix =
        file < gcc->files.count && text.size
            ? memmem(text.data, text.size, GCC_NAMESAKE_SUFFIX, strlen(GCC_NAMESAKE_SUFFIX))
            : NULL;
    if (!suffix)
        return reader_name(gcc->reader, text);
    struct buffer whole = {0};
    buffer_append(&whole, text.data, (size_t)(suffix - text.data));
    buffer_text(&whole, SOURCE_FILE_MARK);
    buffer_append(&whole, gcc->files.items[file].data, gcc->files.items[file].size);
    struct bytes marked = {(const uint8_t *)whole.items, whole.count};
    const struct name *name = whole.failed ? NULL : reader_name(gcc->reader, marked);
    buffer_deinit(&whole);
    return name;
}

static struct error *read_names(struct gcc_reader *gcc)
{
    TRY(enter_section(gcc, GCC_TAG_NAMES));
    struct bytes text;
    for (uint32_t files = gcc->version >= 3 ? cursor_u32(&gcc->at) : 0; files; files--) {
        TRY(read_string(gcc, &text));
        TRY_ALLOC(VEC_PUSH(&gcc->files, text));
    }
    for (uint32_t names = cursor_u32(&gcc->at); names; names--) {
        TRY(read_string(gcc, &text));
        uint32_t file = gcc->version >= 3 ? cursor_u32(&gcc->at) : 0;
        const struct name *name = name_in_file(gcc, text, file);
        TRY_ALLOC(name && VEC_PUSH(&gcc->names, name));
    }
    return check(gcc);
}

static struct error *look_up(const struct gcc_reader *gcc, uint64_t index, const struct name **name)
{
    if (gcc->at.overrun || index >= gcc->names.count)
        return damaged(gcc, "a name's index is outside the name table");
    *name = gcc->names.items[index];
    return NULL;
}

static struct location read_location(struct gcc_reader *gcc)
{
    uint32_t word = cursor_u32(&gcc->at);
    return reader_location(gcc->reader, (struct location){word >> 16, word & 0xffff});
}

static struct error *read_entry(struct gcc_reader *gcc, struct context *context, uint64_t *total)
{
    struct profile_reader *reader = gcc->reader;
    struct location at = read_location(gcc);
    uint32_t targets = cursor_u32(&gcc->at);
    uint64_t count = cursor_u64(&gcc->at);
    TRY(check(gcc));
    TRY_ALLOC(profile_add_body(reader->profile, context, (struct body_entry){at, count}));
    profile_add(reader->profile, total, count);
    while (targets--) {
        cursor_u32(&gcc->at);
        struct call_target call = {.at = at};
        TRY(look_up(gcc, cursor_u64(&gcc->at), &call.callee));
        call.count = cursor_u64(&gcc->at);
        TRY_ALLOC(profile_add_listed(reader->profile, &context->targets, call));
    }
    return check(gcc);
}

// Reads an instance up to its inlinees, and moves `*context` down to it.
static struct error *open_instance(struct gcc_reader *gcc, struct location call_site,
                                   struct context **context)
{
    const struct name *name = NULL;
    TRY(look_up(gcc, cursor_u32(&gcc->at), &name));
    if (gcc->open.count >= MAX_CONTEXT_DEPTH)
        return damaged(gcc, "inlinees nest deeper than the limit of 10000");
    TRY_ALLOC(*context = profile_child(gcc->reader->profile, *context, call_site, name));
    (*context)->has_samples = true;
    uint32_t entries = cursor_u32(&gcc->at);
    struct open_instance instance = {.inlinees_left = cursor_u32(&gcc->at)};
    while (entries--)
        TRY(read_entry(gcc, *context, &instance.total));
    TRY_ALLOC(VEC_PUSH(&gcc->open, instance));
    return check(gcc);
}

static struct error *read_function(struct gcc_reader *gcc)
{
    struct profile *profile = gcc->reader->profile;
    uint64_t head = cursor_u64(&gcc->at);
    if (gcc->version >= 3)
        cursor_u64(&gcc->at);
    struct context *context = &profile->root;
    TRY(open_instance(gcc, (struct location){0}, &context));
    profile_add(profile, &context->head, head);
    while (gcc->open.count) {
        if (VEC_LAST(&gcc->open).inlinees_left--) {
            TRY(open_instance(gcc, read_location(gcc), &context));
            continue;
        }
        uint64_t total = gcc->open.items[--gcc->open.count].total;
        profile_add(profile, &context->total, total);
        if (gcc->open.count)
            profile_add(profile, &VEC_LAST(&gcc->open).total, total);
        context = context->parent;
    }
    return NULL;
}

static struct error *read_parts(struct gcc_reader *gcc)
{
    TRY(read_version(gcc));
    if (gcc->version >= 3)
        TRY(skip_summary(gcc));
    TRY(read_names(gcc));
    TRY(enter_section(gcc, GCC_TAG_FUNCTIONS));
    for (uint32_t functions = cursor_u32(&gcc->at); functions; functions--)
        TRY(read_function(gcc));
    // Nothing in the rest is of use, but its tag shows that the functions ended where they should.
    return enter_section(gcc, GCC_TAG_MODULES);
}

struct error *read_gcc(struct profile_reader *reader)
{
    struct gcc_reader gcc = {.reader = reader, .at = cursor_at(reader->file, 0)};
    struct error *error = read_parts(&gcc);
    VEC_FREE(&gcc.files);
    VEC_FREE(&gcc.names);
    VEC_FREE(&gcc.open);
    return error;
}
