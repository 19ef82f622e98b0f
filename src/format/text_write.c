// Writes the text format, which text_read.c shows. It has no quoting, so a name that would be read
// back as something else is refused.
#include "base/span.h"
#include "format/frames.h"
#include "format/writer.h"
#include "profile/walk.h"

#include <ctype.h>

enum name_role { AS_HEADER = 1, AS_FRAME = 2, AS_INLINEE = 4, AS_TARGET = 8 };

struct text_writer {
    struct profile_writer *writer;
    struct buffer *out;
    uint8_t *checked_roles; // By name id.
    struct frames frames;
    struct sorted_targets sorted;
    struct walk walk;
};

// Whether the text has ":NUMBER ", which would end a call target.
static bool holds_count(struct bytes text)
{
    for (size_t colon; (colon = span_find(text, ':')) != NOT_FOUND;) {
        uint64_t count;
        text = span_from(text, colon + 1);
        if (span_take_number(&text, &count) && span_starts_with(text, " "))
            return true;
    }
    return false;
}

// Whether a leaf frame would seem to end in a location, or any frame to be two.
static bool splits_as_frame(struct bytes text)
{
    size_t colon = span_find_last(text, ':');
    const char *tail = colon == NOT_FOUND ? "" : (const char *)text.data + colon + 1;
    return span_contains(text, " @") || span_starts_with(text, "@ ") ||
           (*tail && !tail[strspn(tail, "-.0123456789")]);
}

static bool fits(const struct name *name, enum name_role role)
{
    struct bytes text = {(const uint8_t *)name->text, name->length};
    if (name->guid_only)
        return true;
    if (strcspn(name->text, "\r\n") != name->length || isblank((uint8_t)name->text[0]))
        return false;
    switch (role) {
    case AS_HEADER:
        return name->text[0] != '#' && name->text[0] != '[' &&
               !span_starts_with(text, "\xef\xbb\xbf");
    case AS_FRAME:
        return name->length && !splits_as_frame(text);
    case AS_INLINEE:
        return !isdigit((uint8_t)name->text[0]) && !span_starts_with(text, "vtables ");
    default:
        return name->length && !holds_count(text);
    }
}

static struct error *check_name(struct text_writer *text, const struct name *name,
                                enum name_role role)
{
    if (text->checked_roles[name->id] & role)
        return NULL;
    text->checked_roles[name->id] |= (uint8_t)role;
    const struct profile_writer *writer = text->writer;
    if (!fits(name, role))
        return error_new(ERROR_UNSUPPORTED,
                         "%s: the text format cannot hold the name '%s'; write ext-binary",
                         writer->path, name->text);
    if (role == AS_FRAME && strchr(name->text, ':'))
        warnings_add(writer->warnings,
                     "%s: in a context LLVM cuts the name '%s' at its colon; give it ext-binary",
                     writer->path, name->text);
    return NULL;
}

static void start_line(struct buffer *out, size_t indent, struct location at)
{
    buffer_indent(out, indent);
    buffer_location(out, at);
    if (at.offset > MAX_PLAIN_OFFSET && !at.discriminator)
        buffer_text(out, ".0");
    buffer_text(out, ": ");
}

static void append_count(struct buffer *out, uint64_t count)
{
    buffer_char(out, ':');
    buffer_decimal(out, count);
}

static struct error *write_sorted_pairs(struct text_writer *text)
{
    for (size_t i = 0; i < text->sorted.count; i++) {
        const struct call_target *pair = &text->sorted.items[i];
        TRY(check_name(text, pair->callee, AS_TARGET));
        buffer_char(text->out, ' ');
        buffer_name(text->out, pair->callee);
        append_count(text->out, written_count(text->writer->profile, pair->count));
    }
    return NULL;
}

static struct error *write_vtables(struct text_writer *text, const struct context *context,
                                   size_t indent, struct location at)
{
    TRY_ALLOC(sort_vtables_at(context, at, &text->sorted));
    if (!text->sorted.count)
        return NULL;
    start_line(text->out, indent, at);
    buffer_text(text->out, "vtables");
    TRY(write_sorted_pairs(text));
    buffer_text(text->out, " \n");
    return NULL;
}

static struct error *write_body(struct text_writer *text, const struct context *context,
                                size_t indent)
{
    uint32_t targets_done = 0;
    for (uint32_t i = 0; i < context->body.count; i++) {
        const struct body_entry *entry = &context->body.items[i];
        start_line(text->out, indent, entry->at);
        buffer_decimal(text->out, written_count(text->writer->profile, entry->count));
        TRY_ALLOC(sort_next_targets(context, entry->at, &targets_done, &text->sorted));
        TRY(write_sorted_pairs(text));
        buffer_char(text->out, '\n');
        if (context->vtables.count)
            TRY(write_vtables(text, context, indent, entry->at));
    }
    return NULL;
}

static struct error *write_header(struct text_writer *text, struct context *context)
{
    if (text->writer->profile->flat_contexts) {
        TRY_ALLOC(frames_of(context, &text->frames));
        for (size_t i = 0; i < text->frames.count; i++)
            TRY(check_name(text, text->frames.items[i]->function, AS_FRAME));
        buffer_char(text->out, '[');
        buffer_frames(text->out, &text->frames, NULL);
        buffer_char(text->out, ']');
    } else {
        TRY(check_name(text, context->function, AS_HEADER));
        buffer_name(text->out, context->function);
    }
    append_count(text->out, context->total);
    append_count(text->out, context->head);
    buffer_char(text->out, '\n');
    return NULL;
}

static struct error *write_inlinee_line(struct text_writer *text, const struct context *context,
                                        size_t indent)
{
    TRY(check_name(text, context->function, AS_INLINEE));
    start_line(text->out, indent, context->call_site);
    buffer_name(text->out, context->function);
    append_count(text->out, context->total);
    buffer_char(text->out, '\n');
    return NULL;
}

static void write_fact(struct buffer *out, size_t indent, const char *key, uint64_t value)
{
    buffer_indent(out, indent);
    buffer_text(out, key);
    buffer_decimal(out, value);
    buffer_char(out, '\n');
}

static void write_metadata(const struct text_writer *text, const struct context *context,
                           size_t indent)
{
    if (text->writer->profile->probe_based)
        write_fact(text->out, indent, "!CFGChecksum: ", context->checksum);
    if (context->attributes)
        write_fact(text->out, indent, "!Attributes: ", context->attributes);
}

static struct error *write_inlinees(struct text_writer *text, const struct context *record)
{
    struct walk *walk = &text->walk;
    for (walk_start_below(walk, record); walk_next(walk);) {
        const struct context *context = walk->context;
        size_t indent = walk->depth + 1;
        if (!walk->leaving) {
            TRY(write_inlinee_line(text, context, indent));
            TRY(write_body(text, context, indent + 1));
        } else {
            write_metadata(text, context, indent + 1);
            if (ends_vtable_site(context))
                TRY(write_vtables(text, context->parent, indent, context->call_site));
        }
        TRY(writer_drain(text->writer));
    }
    return NULL;
}

static struct error *write_records(struct text_writer *text)
{
    struct profile_writer *writer = text->writer;
    TRY_ALLOC(text->checked_roles = calloc(writer->profile->names.by_id.count + 1, 1));
    for (size_t i = 0; i < writer->records.count; i++) {
        struct context *context = writer->records.items[i].context;
        bool has_inlinees = inlinee_count(writer->profile, context);
        TRY(write_header(text, context));
        TRY(write_body(text, context, 1));
        if (has_inlinees)
            TRY(write_inlinees(text, context));
        write_metadata(text, context, 1);
        if (writer->options->split_layout && !has_inlinees)
            buffer_text(text->out, " !Flat\n");
        TRY(writer_drain(writer));
    }
    return NULL;
}

struct error *write_text(struct profile_writer *writer)
{
    struct text_writer text = {writer, writer->buffer, .walk.order = WALK_BY_NAME};
    struct error *error = write_records(&text);
    free(text.checked_roles);
    VEC_FREE(&text.frames);
    VEC_FREE(&text.sorted);
    return first_error(error, walk_finish(&text.walk));
}
