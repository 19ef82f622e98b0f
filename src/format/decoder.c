#include "format/decoder.h"

#include "format/llvm.h"

// A length is not trusted with more memory than this many entries take.
enum { MAX_RESERVED = 4096 };

struct error *decoder_error(const struct decoder *decoder, const char *problem)
{
    const char *section = decoder->inflated;
    return error_new(ERROR_BAD_DATA, "%s: offset %zu%s%s: %s; " DAMAGE_REMEDY,
                     decoder->reader->path, decoder->at.pos, section ? " of the uncompressed " : "",
                     section ? section : "", decoder->at.overrun ? "the data end early" : problem);
}

struct error *decoder_check(const struct decoder *decoder)
{
    return decoder->at.overrun ? decoder_error(decoder, "") : NULL;
}

// Most numbers fit in one byte.
static inline uint64_t next_number(struct decoder *decoder)
{
    struct cursor *at = &decoder->at;
    if (at->pos < at->size && at->data[at->pos] < 0x80 && !at->overrun)
        return at->data[at->pos++];
    return cursor_uleb128(at);
}

struct error *decode_length(struct decoder *decoder, uint64_t *length)
{
    *length = next_number(decoder);
    if (decoder->at.overrun || *length > cursor_left(&decoder->at))
        return decoder_error(decoder, "a list is longer than the data that are left");
    return NULL;
}

struct error *decode_location(struct decoder *decoder, struct location *at)
{
    uint64_t offset = next_number(decoder);
    uint64_t discriminator = next_number(decoder);
    *at = (struct location){(uint32_t)offset, (uint32_t)discriminator};
    if (decoder->at.overrun || (offset | discriminator) > UINT32_MAX)
        return decoder_error(decoder, "a location needs more than 32 bits");
    return NULL;
}

struct error *decode_name(struct decoder *decoder, const struct name **name)
{
    uint64_t index = next_number(decoder);
    if (decoder->at.overrun || index >= decoder->names.count)
        return decoder_error(decoder, "a name's index is outside the name table");
    *name = decoder->names.items[index];
    return NULL;
}

struct error *decode_subject(struct decoder *decoder, struct context **context)
{
    struct profile *profile = decoder->reader->profile;
    if (profile->flat_contexts && !decoder->contexts_in_names) {
        uint64_t index = next_number(decoder);
        if (decoder->at.overrun || index >= decoder->contexts.count)
            return decoder_error(decoder, "a context's index is outside the context table");
        *context = decoder->contexts.items[index];
        return NULL;
    }
    const struct name *name = NULL;
    TRY(decode_name(decoder, &name));
    if (decoder->contexts_in_names && name->text[0] == '[') {
        profile->flat_contexts = true;
        struct bytes text = {(const uint8_t *)name->text, name->length};
        TRY(read_context_text(decoder->reader, text, context));
        return *context ? NULL : decoder_error(decoder, "a context is malformed");
    }
    TRY_ALLOC(*context = profile_child(profile, &profile->root, (struct location){0}, name));
    return NULL;
}

struct error *decode_inlinee(struct decoder *decoder, struct context **context)
{
    struct profile_reader *reader = decoder->reader;
    struct location at;
    const struct name *name = NULL;
    TRY(decode_location(decoder, &at));
    TRY(decode_name(decoder, &name));
    if (reader->profile->flat_contexts)
        return decoder_error(decoder, "a flat context has inlinees");
    if (decoder->inlinees_left.count >= MAX_CONTEXT_DEPTH)
        return decoder_error(decoder, "inlinees nest deeper than the limit of 10000");
    TRY_ALLOC(*context =
                  profile_child(reader->profile, *context, reader_location(reader, at), name));
    (*context)->has_samples = true;
    return NULL;
}

struct error *decode_summary(struct decoder *decoder)
{
    struct file_facts *facts = decoder->reader->facts;
    struct summary *summary = &facts->summary;
    summary->sum = next_number(decoder);
    summary->max_count = next_number(decoder);
    summary->max_head = next_number(decoder);
    summary->counts = next_number(decoder);
    summary->functions = next_number(decoder);
    uint64_t length;
    TRY(decode_length(decoder, &length));
    facts->has_summary = length == COUNT_OF(summary->entries);
    for (uint64_t i = 0; i < length; i++) {
        struct summary_entry entry;
        entry.cutoff = (uint32_t)next_number(decoder);
        entry.min_count = next_number(decoder);
        entry.counts = next_number(decoder);
        if (facts->has_summary)
            summary->entries[i] = entry;
    }
    return decoder_check(decoder);
}

struct error *decode_names(struct decoder *decoder, enum name_encoding encoding)
{
    struct cursor *at = &decoder->at;
    uint64_t length;
    TRY(decode_length(decoder, &length));
    decoder->names.count = 0;
    for (uint64_t i = 0; i < length; i++) {
        const struct name *name;
        if (encoding == NAMES_AS_TEXT) {
            struct bytes text = cursor_string(at);
            TRY(decoder_check(decoder));
            name = reader_name(decoder->reader, text);
        } else {
            uint64_t guid = encoding == NAMES_AS_FIXED_GUIDS ? cursor_u64(at) : cursor_uleb128(at);
            TRY(decoder_check(decoder));
            name = reader_guid(decoder->reader, guid);
        }
        TRY_ALLOC(name && VEC_PUSH(&decoder->names, name));
    }
    return NULL;
}

static bool is_unknown(struct profile_reader *reader, uint64_t count)
{
    bool dangling = count == DANGLING_PROBE && reader->profile->probe_based;
    reader->saw_dangling_probe |= dangling;
    return dangling;
}

static struct error *decode_entry(struct decoder *decoder, struct context *context)
{
    struct profile_reader *reader = decoder->reader;
    struct profile *profile = reader->profile;
    struct location at;
    TRY(decode_location(decoder, &at));
    at = reader_location(reader, at);
    uint64_t count = next_number(decoder);
    bool known = !is_unknown(reader, count);
    if (known)
        TRY_ALLOC(profile_add_body(profile, context, (struct body_entry){at, count}));
    uint64_t targets;
    TRY(decode_length(decoder, &targets));
    while (targets--) {
        struct call_target call = {.at = at};
        TRY(decode_name(decoder, &call.callee));
        call.count = next_number(decoder);
        if (known && !is_unknown(reader, call.count))
            TRY_ALLOC(profile_add_listed(profile, &context->targets, call));
    }
    return NULL;
}

// Reads a body from its total up to its inlinees.
static struct error *open_body(struct decoder *decoder, struct context *context)
{
    struct profile *profile = decoder->reader->profile;
    reader_add_sum(decoder->reader, &context->total, next_number(decoder));
    uint64_t length;
    TRY(decode_length(decoder, &length));
    TRY_ALLOC(profile_reserve(profile, context, MIN(length, MAX_RESERVED), 0));
    for (uint64_t i = 0; i < length; i++)
        TRY(decode_entry(decoder, context));
    TRY(decode_length(decoder, &length));
    TRY_ALLOC(VEC_PUSH(&decoder->inlinees_left, length));
    return NULL;
}

static struct error *decode_vtables(struct decoder *decoder, struct context *context)
{
    struct profile_reader *reader = decoder->reader;
    uint64_t sites;
    TRY(decode_length(decoder, &sites));
    while (sites--) {
        struct location at;
        uint64_t vtables;
        TRY(decode_location(decoder, &at));
        TRY(decode_length(decoder, &vtables));
        at = reader_location(reader, at);
        while (vtables--) {
            struct call_target use = {.at = at};
            TRY(decode_name(decoder, &use.callee));
            use.count = next_number(decoder);
            TRY_ALLOC(profile_add_listed(reader->profile, &context->vtables, use));
        }
    }
    return decoder_check(decoder);
}

static struct error *decode_record(struct decoder *decoder)
{
    uint64_t head = next_number(decoder);
    struct context *context = NULL;
    TRY(decode_subject(decoder, &context));
    context->has_samples = true;
    reader_add_sum(decoder->reader, &context->head, head);
    TRY(open_body(decoder, context));
    while (decoder->inlinees_left.count) {
        if (VEC_LAST(&decoder->inlinees_left)--) {
            TRY(decode_inlinee(decoder, &context));
            TRY(open_body(decoder, context));
            continue;
        }
        if (decoder->has_vtables)
            TRY(decode_vtables(decoder, context));
        decoder->inlinees_left.count--;
        context = context->parent;
    }
    return NULL;
}

struct error *decode_records(struct decoder *decoder, uint64_t *count)
{
    for (*count = 0; cursor_left(&decoder->at); ++*count)
        TRY(decode_record(decoder));
    return decoder_check(decoder);
}

void decoder_deinit(struct decoder *decoder)
{
    VEC_FREE(&decoder->names);
    VEC_FREE(&decoder->contexts);
    VEC_FREE(&decoder->inlinees_left);
}
