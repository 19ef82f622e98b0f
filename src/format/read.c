// Tells a file's format by its content, and hands it to that format's reader.
#include "base/file_kind.h"
#include "base/input.h"
#include "base/span.h"
#include "format/frames.h"
#include "format/llvm.h"
#include "format/reader.h"
#include "profile/walk.h"

#include <inttypes.h>

const struct name *reader_guid(struct profile_reader *reader, uint64_t guid)
{
    reader->saw_guid = true;
    return names_intern_guid(&reader->profile->names, guid);
}

const struct name *reader_name(struct profile_reader *reader, struct bytes text)
{
    uint64_t guid;
    if (span_number(text, &guid) && (text.data[0] != '0' || text.size == 1))
        return reader_guid(reader, guid);
    if (reader->hash_names)
        return reader_guid(reader, guid_of((const char *)text.data, text.size));
    reader->saw_name = true;
    return names_intern(&reader->profile->names, (const char *)text.data, text.size);
}

static struct error *read_llvm(struct profile_reader *reader)
{
    struct cursor at = cursor_at(reader->file, 0);
    unsigned encoding = cursor_uleb128(&at) & 0xff; // The rest is LLVM_MAGIC.
    uint64_t version = cursor_uleb128(&at);
    if (at.overrun)
        return error_new(ERROR_BAD_DATA, "%s: offset %zu: the header ends early; " DAMAGE_REMEDY,
                         reader->path, at.pos);
    if (version < LLVM_VERSION || version > LLVM_NEWEST_READ_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: the profile has version %" PRIu64 "%s and csprof reads versions %d "
                         "and %d; " OTHER_LLVM_REMEDY,
                         reader->path, version,
                         version == LLVM_COMPOSITE_VERSION ? ", with composite sections," : "",
                         LLVM_VERSION, LLVM_NEWEST_READ_VERSION);
    if (encoding == ENCODING_EXTBINARY)
        return read_extbinary(reader, at);
    if (encoding == ENCODING_BINARY || encoding == ENCODING_COMPACT)
        return read_binary(reader, at, encoding == ENCODING_COMPACT);
    return error_new(ERROR_UNSUPPORTED,
                     "%s: offset 0: the profile has the unknown encoding %u; " OTHER_LLVM_REMEDY,
                     reader->path, encoding);
}

static struct error *read_any(struct profile_reader *reader)
{
    TRY_ALLOC(reader->profile = profile_create());
    reader->profile->flow_sensitive = reader->options.flow_sensitive;
    enum file_kind kind = file_kind_of(reader->file);
    switch (kind) {
    case FILE_LLVM_PROFILE:
        return read_llvm(reader);
    case FILE_TEXT_PROFILE:
        return read_text(reader);
    case FILE_GCC_PROFILE:
        return read_gcc(reader);
    case FILE_OTHER_TEXT:
        return error_unknown_text(reader->path, WANTED_PROFILE, read_text(reader));
    default:
        return error_wrong_file(reader->path, kind, WANTED_PROFILE);
    }
}

// A tool that took a dangling probe for a count has carried it into the sums above it.
static struct error *repair_sums(struct profile_reader *reader)
{
    struct profile *profile = reader->profile;
    reader->facts->has_summary = false;
    struct walk walk = {0};
    for (walk_start_below(&walk, &profile->root); walk_next_leaving(&walk);) {
        struct context *context = walk.context;
        if (context->head == DANGLING_PROBE) {
            const struct body_entry *entry = context_find_body(context, (struct location){1, 0});
            context->head = entry ? entry->count : 0;
        }
        if (context->total != DANGLING_PROBE)
            continue;
        context->total = 0;
        for (uint32_t i = 0; i < context->body.count; i++)
            profile_add(profile, &context->total, context->body.items[i].count);
        for (uint32_t i = 0; i < inlinee_count(profile, context); i++)
            profile_add(profile, &context->total, context->children.items[i]->total);
    }
    return walk_finish(&walk);
}

struct error *profile_parse(const char *path, struct bytes file, const struct read_options *options,
                            struct profile **out)
{
    struct file_facts unwanted;
    struct profile_reader reader = {.path = path, .file = file};
    if (options)
        reader.options = *options;
    reader.facts = reader.options.facts ? reader.options.facts : &unwanted;
    *reader.facts = (struct file_facts){0};
    struct error *error = read_any(&reader);
    if (!error && reader.saw_name && reader.saw_guid) {
        // One function may be there under both, and only its GUID joins them.
        profile_destroy(reader.profile);
        reader.hash_names = true;
        error = read_any(&reader);
    }
    if (!error && !profile_settle(reader.profile))
        error = error_no_memory();
    if (!error &&
        (reader.saw_dangling_probe || (reader.saw_largest_sum && reader.profile->probe_based)))
        error = repair_sums(&reader);
    if (error) {
        profile_destroy(reader.profile);
        return error;
    }
    reader.profile->hashed_names = reader.saw_guid;
    *out = reader.profile;
    return NULL;
}

struct error *profile_read(const char *path, const struct read_options *options,
                           struct profile **out)
{
    struct input input;
    TRY(input_open(&input, path));
    struct error *error = profile_parse(path, input.bytes, options, out);
    input_close(&input);
    return error;
}
