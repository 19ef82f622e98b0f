// Tells a file's format by its content, and hands it to that format's reader.
#include "base/input.h"
#include "base/span.h"
#include "format/frames.h"
#include "format/gcc.h"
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

#define INSTRUMENTATION "an instrumentation profile, not a sample profile; use llvm-profdata for it"
#define RECORDING "a recording, not a profile; make a profile from it with 'csprof gen'"
#define COMPRESSED "a compressed file; decompress it first"
#define WIDE_TEXT "UTF-16 text; save it as UTF-8"

// What a file that is no sample profile is instead, or NULL.
static const char *kind_by_magic(struct bytes file)
{
    static const struct {
        const char *magic, *kind;
    } kinds[] = {
        {"\xfflprofi\x81", INSTRUMENTATION},
        {"\x81rforpl\xff", INSTRUMENTATION},
        {"\x81Rforpl\xff", INSTRUMENTATION},
        {"\xfflprofr\x81", INSTRUMENTATION},
        {"\xfflprofR\x81", INSTRUMENTATION},
        {"\x81rforpm\xff", "a memory profile, not a sample profile; use llvm-profdata for it"},
        {"adcg", "GCC's instrumentation data, not a sample profile; use gcov-tool for it"},
        {"PERFILE2", RECORDING},
        {"2ELIFREP", RECORDING},
        {"\177ELF", "a binary, not a profile; give it to 'csprof gen' with --binary"},
        {"\x1f\x8b", COMPRESSED},
        {"\x28\xb5\x2f\xfd", COMPRESSED},
        {"\3757zXZ", COMPRESSED},
        {"\xff\xfe", WIDE_TEXT},
        {"\xfe\xff", WIDE_TEXT},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_starts_with(file, kinds[i].magic))
            return kinds[i].kind;
    }
    return NULL;
}

static const char *kind_by_text(struct bytes file)
{
    enum { LOOKED_AT = 64 << 10 };
    struct bytes start = span_first(file, MIN(file.size, LOOKED_AT));
    if (span_contains(start, "# Func Hash:") || span_starts_with(start, ":ir") ||
        span_starts_with(start, ":fe") || span_starts_with(start, ":csir"))
        return INSTRUMENTATION;
    if (span_contains(start, "PERF_RECORD_") || span_contains(start, "/0x"))
        return RECORDING;
    if (span_contains(start, "->"))
        return "not a profile; if it holds unsymbolized counts, give it to 'csprof gen'";
    return NULL;
}

// Leaves the cursor after the magic number. 0 if there is none.
static unsigned llvm_encoding(struct cursor *at)
{
    uint64_t magic = cursor_uleb128(at);
    return (magic & ~(uint64_t)0xff) == LLVM_MAGIC ? magic & 0xff : 0;
}

static bool is_gcc_profile(struct bytes file)
{
    struct cursor at = cursor_at(file, 0);
    uint32_t magic = cursor_u32(&at);
    cursor_skip(&at, 8);
    uint32_t tag = cursor_u32(&at);
    // A file that ends inside the header is left for the reader to report.
    return magic == GCC_MAGIC && (at.overrun || tag == GCC_TAG_NAMES || tag == GCC_TAG_SUMMARY);
}

static struct error *read_llvm(struct profile_reader *reader, struct cursor at, unsigned encoding)
{
    uint64_t version = cursor_uleb128(&at);
    if (at.overrun)
        return error_new(ERROR_BAD_DATA, "%s: offset %zu: the header ends early; " DAMAGE_REMEDY,
                         reader->path, at.pos);
    if (version != LLVM_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: the profile has version %" PRIu64 " and csprof reads version %d; "
                         "convert it with its own 'llvm-profdata merge --sample --text'",
                         reader->path, version, LLVM_VERSION);
    if (encoding == ENCODING_EXTBINARY)
        return read_extbinary(reader, at);
    if (encoding == ENCODING_BINARY || encoding == ENCODING_COMPACT)
        return read_binary(reader, at, encoding == ENCODING_COMPACT);
    return error_new(ERROR_UNSUPPORTED,
                     "%s: offset 0: the profile has the unknown encoding %u; "
                     "convert it with its own 'llvm-profdata merge --sample --text'",
                     reader->path, encoding);
}

static struct error *read_any(struct profile_reader *reader)
{
    if (!reader->file.size)
        return error_new(ERROR_BAD_DATA, "%s: the file is empty; check the step that made it",
                         reader->path);
    TRY_ALLOC(reader->profile = profile_create());
    reader->profile->flow_sensitive = reader->options.flow_sensitive;
    struct cursor at = cursor_at(reader->file, 0);
    unsigned encoding = llvm_encoding(&at);
    if (encoding)
        return read_llvm(reader, at, encoding);
    // A function may be named like a magic number, but the numbers after GCC's have NUL bytes.
    if (starts_as_text_profile(reader->file) &&
        !memchr(reader->file.data, 0, MIN(reader->file.size, 12)))
        return read_text(reader);
    if (is_gcc_profile(reader->file))
        return read_gcc(reader);
    const char *kind = kind_by_magic(reader->file);
    if (!kind)
        kind = kind_by_text(reader->file);
    if (kind)
        return error_new(ERROR_BAD_DATA, "%s: this is %s", reader->path, kind);
    return read_text(reader); // For its message about the first line.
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

bool is_sample_profile(struct bytes file)
{
    struct cursor at = cursor_at(file, 0);
    return llvm_encoding(&at) || is_gcc_profile(file) || starts_as_text_profile(file);
}
