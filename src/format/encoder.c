#include "format/encoder.h"

#include "format/frames.h"

struct error *encoder_init(struct encoder *encoder, struct profile_writer *writer)
{
    bool with_vtables = writer->options->vtables && writer->options->format == FORMAT_EXTBINARY;
    *encoder = (struct encoder){writer, with_vtables, .walk.order = WALK_BY_NAME};
    return name_table_build(&encoder->names, writer->profile, with_vtables);
}

struct error *encoder_finish(struct encoder *encoder, struct error *outcome)
{
    name_table_deinit(&encoder->names);
    VEC_FREE(&encoder->sorted);
    return first_error(outcome, walk_finish(&encoder->walk));
}

void encode_magic(struct buffer *out, enum llvm_encoding encoding)
{
    buffer_uleb128(out, LLVM_MAGIC | encoding);
    buffer_uleb128(out, LLVM_VERSION);
}

void encode_location(struct buffer *out, struct location at)
{
    buffer_uleb128(out, at.offset);
    buffer_uleb128(out, at.discriminator);
}

void encode_name(const struct encoder *encoder, struct buffer *out, const struct name *name)
{
    buffer_uleb128(out, encoder->names.index_by_id[name->id]);
}

void encode_names(const struct encoder *encoder, struct buffer *out, bool as_guids)
{
    buffer_uleb128(out, encoder->names.sorted.count);
    for (size_t i = 0; i < encoder->names.sorted.count; i++) {
        const struct name *name = encoder->names.sorted.items[i];
        if (as_guids)
            buffer_u64(out, name_guid(name));
        else
            buffer_append(out, name->text, name->length + 1);
    }
}

struct error *encode_summary(const struct encoder *encoder, struct buffer *out)
{
    const struct profile_writer *writer = encoder->writer;
    struct summary summary;
    if (writer->options->summary)
        summary = *writer->options->summary;
    else
        TRY(profile_summarize(writer->profile, !writer->options->summary_by_context, &summary));
    if (summary.saturated && !writer->profile->saturated)
        warn_of_saturation(writer->warnings, writer->path);
    buffer_uleb128(out, summary.sum);
    buffer_uleb128(out, summary.max_count);
    buffer_uleb128(out, summary.max_head);
    buffer_uleb128(out, summary.counts);
    buffer_uleb128(out, summary.functions);
    buffer_uleb128(out, SUMMARY_CUTOFFS);
    for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
        buffer_uleb128(out, summary.entries[i].cutoff);
        buffer_uleb128(out, summary.entries[i].min_count);
        buffer_uleb128(out, summary.entries[i].counts);
    }
    return NULL;
}

static void encode_sorted_pairs(const struct encoder *encoder, struct buffer *out)
{
    buffer_uleb128(out, encoder->sorted.count);
    for (size_t i = 0; i < encoder->sorted.count; i++) {
        encode_name(encoder, out, encoder->sorted.items[i].callee);
        buffer_uleb128(out,
                       written_count(encoder->writer->profile, encoder->sorted.items[i].count));
    }
}

// A body from its total up to its inlinees.
static void open_body(struct encoder *encoder, struct buffer *out, const struct context *context)
{
    const struct profile *profile = encoder->writer->profile;
    buffer_uleb128(out, context->total);
    buffer_uleb128(out, context->body.count);
    uint32_t targets_done = 0;
    for (uint32_t i = 0; i < context->body.count; i++) {
        const struct body_entry *entry = &context->body.items[i];
        encode_location(out, entry->at);
        buffer_uleb128(out, written_count(profile, entry->count));
        out->failed |= !sort_next_targets(context, entry->at, &targets_done, &encoder->sorted);
        encode_sorted_pairs(encoder, out);
    }
    buffer_uleb128(out, inlinee_count(profile, context));
}

static void close_body(struct encoder *encoder, struct buffer *out, const struct context *context)
{
    if (!encoder->with_vtables)
        return;
    const struct target_list *vtables = &context->vtables;
    size_t sites = 0;
    for (uint32_t i = 0; i < vtables->count; i += targets_at(vtables, vtables->items[i].at).count)
        sites++;
    buffer_uleb128(out, sites);
    for (uint32_t i = 0; i < vtables->count; i += targets_at(vtables, vtables->items[i].at).count) {
        encode_location(out, vtables->items[i].at);
        out->failed |= !sort_vtables_at(context, vtables->items[i].at, &encoder->sorted);
        encode_sorted_pairs(encoder, out);
    }
}

void encode_subject(const struct encoder *encoder, struct buffer *out,
                    const struct profile_record *record)
{
    if (encoder->writer->profile->flat_contexts)
        buffer_uleb128(out, record->rank);
    else
        encode_name(encoder, out, record->context->function);
}

void encode_record(struct encoder *encoder, struct buffer *out, const struct profile_record *record)
{
    buffer_uleb128(out, record->context->head);
    encode_subject(encoder, out, record);
    open_body(encoder, out, record->context);
    if (inlinee_count(encoder->writer->profile, record->context)) {
        struct walk *walk = &encoder->walk;
        for (walk_start_below(walk, record->context); walk_next(walk);) {
            if (walk->leaving) {
                close_body(encoder, out, walk->context);
                continue;
            }
            encode_location(out, walk->context->call_site);
            encode_name(encoder, out, walk->context->function);
            open_body(encoder, out, walk->context);
        }
    }
    close_body(encoder, out, record->context);
}

static struct error *encode_binary(struct encoder *encoder)
{
    struct profile_writer *writer = encoder->writer;
    encode_magic(writer->buffer, ENCODING_BINARY);
    TRY(encode_summary(encoder, writer->buffer));
    encode_names(encoder, writer->buffer, false);
    for (size_t i = 0; i < writer->records.count; i++) {
        encode_record(encoder, writer->buffer, &writer->records.items[i]);
        TRY(writer_drain(writer));
    }
    return NULL;
}

struct error *write_binary(struct profile_writer *writer)
{
    struct encoder encoder;
    struct error *error = encoder_init(&encoder, writer);
    return encoder_finish(&encoder, error ? error : encode_binary(&encoder));
}
