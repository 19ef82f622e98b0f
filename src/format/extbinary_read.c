// Reads the ext-binary format. Numbers are ULEB128 unless marked; decoder.h has the other pieces.
//
//     file       = magic version n:u64, n x (type:u64 flags:u64 offset:u64 size:u64), sections
//     compressed = raw_size stored_size zlib_stream
//     contexts   = n, n x (frames, frames x (name offset discriminator))
//     symbols    = NUL-terminated names
//     metadata   = any number of (subject facts)
//     facts      = [checksum] [attributes] [n, n x (offset discriminator name facts)]
//
// The offsets section only helps a compiler to read a part of the file, so it is skipped.
#include "format/decoder.h"
#include "format/frames.h"
#include "format/llvm.h"

#include <inttypes.h>
#include <zlib.h>

// Deflate cannot shrink anything by more than this.
enum { MAX_COMPRESSION_RATIO = 1032 };

const char *section_name(const struct profile_section *section)
{
    switch (section->type) {
    case SECTION_SUMMARY:
        return "ProfileSummarySection";
    case SECTION_NAMES:
        return "NameTableSection";
    case SECTION_SYMBOLS:
        return "ProfileSymbolListSection";
    case SECTION_OFFSETS:
        return "FuncOffsetTableSection";
    case SECTION_METADATA:
        return "FunctionMetadata";
    case SECTION_CONTEXTS:
        return "CSNameTableSection";
    case SECTION_PROFILES:
        return "LBRProfileSection";
    default:
        return section->type ? "UnknownSection" : "InvalidSection";
    }
}

// The table is sorted, so a context mostly starts as the one before it did. `path` holds that one.
static struct error *read_context(struct decoder *decoder, struct frames *path)
{
    struct profile *profile = decoder->reader->profile;
    uint64_t frames;
    TRY(decode_length(decoder, &frames));
    if (!frames || frames > MAX_CONTEXT_DEPTH)
        return decoder_error(decoder, "a context has no frames, or more than the limit of 10000");
    struct context *node = &profile->root;
    struct location call_site = {0};
    for (size_t depth = 0; depth < frames; depth++) {
        const struct name *name = NULL;
        TRY(decode_name(decoder, &name));
        struct context *before = depth < path->count ? path->items[depth] : NULL;
        if (before && before->function == name && location_equal(before->call_site, call_site)) {
            node = before;
        } else {
            path->count = depth;
            TRY_ALLOC((node = profile_child(profile, node, call_site, name)) &&
                      VEC_PUSH(path, node));
        }
        TRY(decode_location(decoder, &call_site));
    }
    TRY_ALLOC(VEC_PUSH(&decoder->contexts, node));
    return NULL;
}

static struct error *read_contexts(struct decoder *decoder)
{
    uint64_t length;
    TRY(decode_length(decoder, &length));
    decoder->contexts.count = 0;
    struct frames path = {0};
    struct error *error = NULL;
    while (length-- && !error)
        error = read_context(decoder, &path);
    VEC_FREE(&path);
    return error;
}

static struct error *read_symbols(struct decoder *decoder)
{
    struct profile *profile = decoder->reader->profile;
    const struct read_options *options = &decoder->reader->options;
    uint64_t limit = options->has_symbol_limit ? options->symbol_limit : UINT64_MAX;
    for (uint64_t count = 0; cursor_left(&decoder->at) && count < limit; count++) {
        struct bytes text = cursor_string(&decoder->at);
        TRY(decoder_check(decoder));
        const struct name *name = names_intern(&profile->names, (const char *)text.data, text.size);
        TRY_ALLOC(name && VEC_PUSH(&profile->symbols, name));
    }
    return NULL;
}

// Reads the facts of one profile, up to those of its inlinees.
static struct error *open_facts(struct decoder *decoder, uint64_t flags, struct context *context)
{
    if (flags & METADATA_CHECKSUMS)
        context->checksum = cursor_uleb128(&decoder->at);
    if (flags & METADATA_ATTRIBUTES)
        context->attributes = (uint32_t)cursor_uleb128(&decoder->at);
    decoder->reader->profile->has_base_copies |= (context->attributes & CONTEXT_ALSO_IN_BASE) != 0;
    uint64_t inlinees = 0;
    if (!decoder->reader->profile->flat_contexts && !decoder->contexts_in_names)
        TRY(decode_length(decoder, &inlinees));
    TRY_ALLOC(VEC_PUSH(&decoder->inlinees_left, inlinees));
    return decoder_check(decoder);
}

static struct error *read_metadata(struct decoder *decoder, uint64_t flags)
{
    while (cursor_left(&decoder->at)) {
        struct context *context = NULL;
        TRY(decode_subject(decoder, &context));
        if (!context->has_samples)
            return decoder_error(decoder, "the metadata name a function that has no profile");
        TRY(open_facts(decoder, flags, context));
        while (decoder->inlinees_left.count) {
            if (VEC_LAST(&decoder->inlinees_left)--) {
                TRY(decode_inlinee(decoder, &context));
                TRY(open_facts(decoder, flags, context));
            } else {
                decoder->inlinees_left.count--;
                context = context->parent;
            }
        }
    }
    return NULL;
}

static enum name_encoding encoding_of_names(uint64_t flags)
{
    if (flags & NAMES_FIXED_LENGTH)
        return NAMES_AS_FIXED_GUIDS;
    return flags & NAMES_MD5 ? NAMES_AS_ULEB_GUIDS : NAMES_AS_TEXT;
}

static struct error *read_content(struct decoder *decoder, const struct profile_section *section)
{
    uint64_t records;
    switch (section->type) {
    case SECTION_SUMMARY:
        return decode_summary(decoder);
    case SECTION_NAMES:
        return decode_names(decoder, encoding_of_names(section->flags));
    case SECTION_CONTEXTS:
        return read_contexts(decoder);
    case SECTION_PROFILES:
        return decode_records(decoder, &records);
    case SECTION_SYMBOLS:
        return read_symbols(decoder);
    default:
        return read_metadata(decoder, section->flags);
    }
}

static struct error *read_whole_content(struct decoder *decoder,
                                        const struct profile_section *section)
{
    TRY(read_content(decoder, section));
    if (cursor_left(&decoder->at) && section->type != SECTION_SYMBOLS)
        return decoder_error(decoder, "a section is longer than its content");
    return NULL;
}

static struct error *read_compressed(struct decoder *decoder, const struct profile_section *section)
{
    uLongf size = cursor_uleb128(&decoder->at);
    uint64_t stored_size = cursor_uleb128(&decoder->at);
    struct cursor stream = decoder->at;
    struct bytes stored = cursor_bytes(&stream, stored_size);
    if (stream.overrun || size / MAX_COMPRESSION_RATIO > stored.size)
        return decoder_error(decoder, "the sizes of a compressed section are impossible");
    uint8_t *raw = malloc(MAX(size, 1));
    TRY_ALLOC(raw);
    uLongf got = size;
    int status = uncompress(raw, &got, stored.data, stored.size);
    struct error *error;
    if (status == Z_MEM_ERROR) {
        error = error_no_memory();
    } else if (status != Z_OK || got != size) {
        error = decoder_error(decoder, "a section does not decompress");
    } else {
        decoder->at = cursor_at((struct bytes){raw, size}, 0);
        decoder->inflated = section_name(section);
        error = read_whole_content(decoder, section);
        decoder->inflated = NULL;
    }
    free(raw);
    return error;
}

static bool is_wanted(const struct profile_section *section)
{
    return section->size && section->type != SECTION_OFFSETS;
}

// 0 if the type itself is unknown.
static uint64_t known_flags(uint64_t type)
{
    const uint64_t common = SECTION_COMPRESSED | SECTION_WITHOUT_INLINEES;
    switch (type) {
    case SECTION_SUMMARY:
        return common | SUMMARY_PARTIAL | SUMMARY_FLAT_CONTEXTS | SUMMARY_FLOW_SENSITIVE |
               SUMMARY_PREINLINED | SUMMARY_VTABLES;
    case SECTION_NAMES:
        return common | NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_UNIQUE_SUFFIX;
    case SECTION_OFFSETS:
        return common | OFFSETS_ORDERED;
    case SECTION_METADATA:
        return common | METADATA_CHECKSUMS | METADATA_ATTRIBUTES;
    case SECTION_SYMBOLS:
    case SECTION_CONTEXTS:
    case SECTION_PROFILES:
        return common;
    default:
        return 0;
    }
}

static const char *newer_layout(uint64_t type, uint64_t flag)
{
    if (type == SECTION_NAMES && flag == NAMES_IN_TREE_ORDER)
        return "names in search-tree (Eytzinger) order";
    if (type == SECTION_OFFSETS && flag == OFFSETS_PARALLEL)
        return "offsets parallel to names in search-tree (Eytzinger) order";
    if (type == SECTION_SYMBOLS && flag == SYMBOLS_MD5)
        return "a symbol list of MD5 values";
    return "an unknown flag";
}

// LLVM gives a new layout a flag or a section, and not a new version. Either may hold counts or
// change what the others mean.
static struct error *check_known(const struct profile_reader *reader,
                                 const struct profile_section *section)
{
    uint64_t known = known_flags(section->type), unknown = section->flags & ~known;
    if (!known && section->size)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: offset %" PRIu64 ": a section has the unknown type %" PRIu64
                         ", which csprof cannot read; " OTHER_LLVM_REMEDY,
                         reader->path, section->offset, section->type);
    if (!known || !unknown)
        return NULL;
    int bit = __builtin_ctzll(unknown);
    return error_new(ERROR_UNSUPPORTED,
                     "%s: offset %" PRIu64 ": %s has %s (bit %d of its %s flags), which csprof "
                     "cannot read; " OTHER_LLVM_REMEDY,
                     reader->path, section->offset, section_name(section),
                     newer_layout(section->type, UINT64_C(1) << bit), bit % 32,
                     bit < 32 ? "common" : "own");
}

static struct error *read_table(struct decoder *decoder)
{
    struct file_facts *facts = decoder->reader->facts;
    struct cursor *at = &decoder->at;
    uint64_t count = cursor_u64(at);
    if (at->overrun || count > COUNT_OF(facts->sections))
        return decoder_error(decoder, "the number of sections is above the limit of 64");
    for (facts->section_count = 0; facts->section_count < count; facts->section_count++) {
        struct profile_section *section = &facts->sections[facts->section_count];
        section->type = cursor_u64(at);
        section->flags = cursor_u64(at);
        section->offset = cursor_u64(at);
        section->size = cursor_u64(at);
        if (at->overrun || section->offset > at->size || section->size > at->size - section->offset)
            return decoder_error(decoder, "a section reaches past the end of the file");
    }
    return NULL;
}

// The records cannot be read without these flags, and some of them are on later sections.
static struct error *apply_flags(struct decoder *decoder)
{
    struct profile *profile = decoder->reader->profile;
    const struct file_facts *facts = decoder->reader->facts;
    size_t profile_sections = 0;
    bool has_context_table = false;
    for (size_t i = 0; i < facts->section_count; i++) {
        const struct profile_section *section = &facts->sections[i];
        if (section->type == SECTION_SUMMARY) {
            profile->partial = section->flags & SUMMARY_PARTIAL;
            profile->flat_contexts = section->flags & SUMMARY_FLAT_CONTEXTS;
            profile->flow_sensitive = section->flags & SUMMARY_FLOW_SENSITIVE;
            profile->preinlined = section->flags & SUMMARY_PREINLINED;
            decoder->has_vtables = section->flags & SUMMARY_VTABLES;
        } else if (section->type == SECTION_NAMES) {
            profile->hashes_unique_names =
                section->flags & NAMES_MD5 && section->flags & NAMES_UNIQUE_SUFFIX;
        } else if (section->type == SECTION_METADATA) {
            profile->probe_based = section->flags & METADATA_CHECKSUMS;
        }
        profile_sections += section->type == SECTION_PROFILES;
        has_context_table |= section->type == SECTION_CONTEXTS;
    }
    // The split layout has no context table in any version.
    decoder->contexts_in_names = !has_context_table && profile_sections == 1;
    return profile_sections ? NULL : decoder_error(decoder, "no section holds the profiles");
}

static struct error *read_sections(struct decoder *decoder)
{
    const struct profile_reader *reader = decoder->reader;
    TRY(read_table(decoder));
    for (size_t i = 0; i < reader->facts->section_count; i++)
        TRY(check_known(reader, &reader->facts->sections[i]));
    TRY(apply_flags(decoder));
    for (size_t i = 0; i < reader->facts->section_count; i++) {
        const struct profile_section *section = &reader->facts->sections[i];
        if (!is_wanted(section))
            continue;
        struct bytes up_to_end = {reader->file.data, section->offset + section->size};
        decoder->at = cursor_at(up_to_end, section->offset);
        TRY(section->flags & SECTION_COMPRESSED ? read_compressed(decoder, section)
                                                : read_whole_content(decoder, section));
    }
    return NULL;
}

struct error *read_extbinary(struct profile_reader *reader, struct cursor at)
{
    struct decoder decoder = {.reader = reader, .at = at};
    struct error *error = read_sections(&decoder);
    decoder_deinit(&decoder);
    return error;
}
