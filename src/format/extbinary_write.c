// Writes the ext-binary format, which extbinary_read.c shows. The table at the start needs every
// section's size, and the output may be a pipe, so the sections are built in memory first.
#include "format/encoder.h"
#include "format/frames.h"

#include <zlib.h>

// In the order of the file.
enum section_plan {
    PART_SUMMARY,
    PART_NAMES,
    PART_CONTEXTS,
    PART_PROFILES,
    PART_SPLIT_OFFSETS, // Of PART_PROFILES, in the split layout.
    PART_FLAT_PROFILES,
    PART_FLAT_OFFSETS,
    PART_SYMBOLS,
    PART_OFFSETS, // Of PART_PROFILES, in the default layout.
    PART_METADATA,
    PART_COUNT,
};

// In the order of the table, which puts offsets before the profiles that they help to read.
static const enum section_plan default_layout[] = {PART_SUMMARY, PART_NAMES,    PART_CONTEXTS,
                                                   PART_OFFSETS, PART_PROFILES, PART_SYMBOLS,
                                                   PART_METADATA};
static const enum section_plan split_layout[] = {
    PART_SUMMARY,      PART_NAMES,         PART_SPLIT_OFFSETS, PART_PROFILES,
    PART_FLAT_OFFSETS, PART_FLAT_PROFILES, PART_SYMBOLS,       PART_METADATA};

static const enum section_type part_types[PART_COUNT] = {
    [PART_SUMMARY] = SECTION_SUMMARY,       [PART_NAMES] = SECTION_NAMES,
    [PART_CONTEXTS] = SECTION_CONTEXTS,     [PART_PROFILES] = SECTION_PROFILES,
    [PART_SPLIT_OFFSETS] = SECTION_OFFSETS, [PART_FLAT_PROFILES] = SECTION_PROFILES,
    [PART_FLAT_OFFSETS] = SECTION_OFFSETS,  [PART_SYMBOLS] = SECTION_SYMBOLS,
    [PART_OFFSETS] = SECTION_OFFSETS,       [PART_METADATA] = SECTION_METADATA,
};

struct placed_record {
    const struct profile_record *record;
    uint64_t offset; // In its section.
};

struct file {
    struct encoder encoder;
    const struct profile *profile;
    const struct records *records;
    bool split;
    struct buffer parts[PART_COUNT];
    uint64_t flags[PART_COUNT];
    VEC(struct placed_record) placed; // In the order of the offsets section.
};

static struct error *build_summary(struct file *file)
{
    const struct profile *profile = file->profile;
    file->flags[PART_SUMMARY] = (profile->partial ? SUMMARY_PARTIAL : 0) |
                                (profile->flat_contexts ? SUMMARY_FLAT_CONTEXTS : 0) |
                                (profile->flow_sensitive ? SUMMARY_FLOW_SENSITIVE : 0) |
                                (profile->preinlined ? SUMMARY_PREINLINED : 0) |
                                (file->encoder.with_vtables ? SUMMARY_VTABLES : 0);
    return encode_summary(&file->encoder, &file->parts[PART_SUMMARY]);
}

static void build_names(struct file *file)
{
    struct profile_writer *writer = file->encoder.writer;
    bool as_guids = writer->options->use_md5 || file->profile->hashed_names;
    struct buffer *out = &file->parts[PART_NAMES];
    encode_names(&file->encoder, out, as_guids);
    const char *suffix = ".__uniq.";
    if (!out->failed && memmem(out->items, out->count, suffix, strlen(suffix)))
        writer->has_unique_names = true;
    if (as_guids)
        file->flags[PART_NAMES] = NAMES_MD5 | NAMES_FIXED_LENGTH |
                                  (file->profile->hashes_unique_names ? NAMES_UNIQUE_SUFFIX : 0);
    else if (writer->has_unique_names || file->profile->had_unique_names)
        file->flags[PART_NAMES] = NAMES_UNIQUE_SUFFIX;
}

static void encode_facts(struct file *file, const struct context *context)
{
    struct buffer *out = &file->parts[PART_METADATA];
    if (file->flags[PART_METADATA] & METADATA_CHECKSUMS)
        buffer_uleb128(out, context->checksum);
    if (file->flags[PART_METADATA] & METADATA_ATTRIBUTES)
        buffer_uleb128(out, context->attributes);
    if (!file->profile->flat_contexts)
        buffer_uleb128(out, context->children.count);
}

static void encode_metadata(struct file *file, const struct profile_record *record)
{
    struct buffer *out = &file->parts[PART_METADATA];
    struct walk *walk = &file->encoder.walk;
    encode_subject(&file->encoder, out, record);
    encode_facts(file, record->context);
    if (!inlinee_count(file->profile, record->context))
        return;
    for (walk_start_below(walk, record->context); walk_next_entering(walk);) {
        encode_location(out, walk->context->call_site);
        encode_name(&file->encoder, out, walk->context->function);
        encode_facts(file, walk->context);
    }
}

// In the split layout, takes only the records that belong in `profiles`.
static struct error *build_profiles(struct file *file, enum section_plan profiles,
                                    enum section_plan offsets)
{
    bool by_rank = file->profile->flat_contexts;
    size_t count = 0;
    TRY_ALLOC(VEC_RESIZE(&file->placed, file->records->count));
    for (size_t i = 0; i < file->records->count; i++) {
        const struct profile_record *record = &file->records->items[i];
        if (file->split && (profiles == PART_FLAT_PROFILES) != !record->context->children.count)
            continue;
        file->placed.items[by_rank ? record->rank : count] =
            (struct placed_record){record, file->parts[profiles].count};
        encode_record(&file->encoder, &file->parts[profiles], record);
        if (file->flags[PART_METADATA]) // Now, while the record is in the cache.
            encode_metadata(file, record);
        count++;
    }
    struct buffer *out = &file->parts[offsets];
    buffer_uleb128(out, count);
    for (size_t i = 0; i < count; i++) {
        encode_subject(&file->encoder, out, file->placed.items[i].record);
        buffer_uleb128(out, file->placed.items[i].offset);
    }
    file->flags[offsets] |= by_rank ? OFFSETS_ORDERED : 0;
    return NULL;
}

// Flat contexts were placed in the order of their ranks, which are their indexes.
static void build_contexts(struct file *file)
{
    struct buffer *out = &file->parts[PART_CONTEXTS];
    size_t count = file->profile->flat_contexts ? file->placed.count : 0;
    struct frames frames = {0};
    buffer_uleb128(out, count);
    for (size_t i = 0; i < count; i++) {
        out->failed |= !frames_of(file->placed.items[i].record->context, &frames);
        buffer_uleb128(out, frames.count);
        for (size_t frame = 0; frame < frames.count; frame++) {
            encode_name(&file->encoder, out, frames.items[frame]->function);
            encode_location(out, frame_location(&frames, frame));
        }
    }
    VEC_FREE(&frames);
}

static struct error *build_symbols(struct file *file)
{
    struct buffer *out = &file->parts[PART_SYMBOLS];
    struct name_list symbols = {0};
    TRY_ALLOC(sorted_symbols(file->profile, &symbols));
    for (size_t i = 0; i < symbols.count; i++)
        buffer_append(out, symbols.items[i]->text, symbols.items[i]->length + 1);
    VEC_FREE(&symbols);
    return NULL;
}

static struct error *compress_part(struct buffer *part)
{
    TRY_ALLOC(!part->failed);
    if (!part->count)
        return NULL;
    uLongf size = compressBound(part->count);
    uint8_t *stream = malloc(size);
    bool compressed = stream && compress2(stream, &size, (const uint8_t *)part->items, part->count,
                                          Z_BEST_COMPRESSION) == Z_OK;
    if (compressed) {
        size_t raw_size = part->count;
        buffer_deinit(part);
        buffer_uleb128(part, raw_size);
        buffer_uleb128(part, size);
        buffer_append(part, stream, size);
    }
    free(stream);
    TRY_ALLOC(compressed);
    return NULL;
}

static struct error *build_parts(struct file *file)
{
    TRY(build_summary(file));
    build_names(file);
    const struct profile *profile = file->profile;
    file->flags[PART_METADATA] =
        (profile->probe_based ? METADATA_CHECKSUMS : 0) |
        (profile->flat_contexts || profile->preinlined || profile->has_base_copies
             ? METADATA_ATTRIBUTES
             : 0);
    if (file->split) {
        file->flags[PART_FLAT_PROFILES] = file->flags[PART_FLAT_OFFSETS] = SECTION_WITHOUT_INLINEES;
        TRY(build_profiles(file, PART_PROFILES, PART_SPLIT_OFFSETS));
        TRY(build_profiles(file, PART_FLAT_PROFILES, PART_FLAT_OFFSETS));
    } else {
        TRY(build_profiles(file, PART_PROFILES, PART_OFFSETS));
        build_contexts(file);
    }
    TRY(build_symbols(file));
    for (size_t i = 0; file->encoder.writer->options->compress && i < PART_COUNT; i++) {
        file->flags[i] |= SECTION_COMPRESSED;
        TRY(compress_part(&file->parts[i]));
    }
    return NULL;
}

static struct error *write_parts(struct file *file)
{
    TRY(build_parts(file));
    struct profile_writer *writer = file->encoder.writer;
    struct buffer *out = writer->buffer;
    const enum section_plan *layout = file->split ? split_layout : default_layout;
    size_t count = file->split ? COUNT_OF(split_layout) : COUNT_OF(default_layout);
    encode_magic(out, ENCODING_EXTBINARY);
    buffer_u64(out, count);
    uint64_t offsets[PART_COUNT] = {out->count + count * sizeof(struct profile_section)};
    for (size_t i = 1; i < PART_COUNT; i++)
        offsets[i] = offsets[i - 1] + file->parts[i - 1].count;
    for (size_t i = 0; i < count; i++) {
        enum section_plan part = layout[i];
        struct profile_section section = {part_types[part], file->flags[part], offsets[part],
                                          file->parts[part].count};
        buffer_append(out, &section, sizeof section);
    }
    for (size_t i = 0; i < PART_COUNT; i++)
        TRY(writer_put(writer, &file->parts[i]));
    return NULL;
}

struct error *write_extbinary(struct profile_writer *writer)
{
    struct file file = {.profile = writer->profile,
                        .records = &writer->records,
                        .split = writer->options->split_layout && !writer->profile->flat_contexts};
    struct error *error = encoder_init(&file.encoder, writer);
    if (!error)
        error = write_parts(&file);
    for (size_t i = 0; i < PART_COUNT; i++)
        buffer_deinit(&file.parts[i]);
    VEC_FREE(&file.placed);
    return encoder_finish(&file.encoder, error);
}
