#include "base/output.h"
#include "counts/unsymbolized.h"

#include <inttypes.h>

struct context_text {
    const char *context;
    const struct context_counts *counts;
};

struct unsymbolized_writer {
    struct counts *counts;
    uint64_t base;
    context_counts_list groups;
    VEC(struct context_text) blocks;
    struct arena texts;
    struct buffer text;
    frame_list frames;
};

static struct error *spell_context(struct unsymbolized_writer *writer, uint32_t context,
                                   const char **out)
{
    TRY(counts_frames(writer->counts, context, &writer->frames));
    struct buffer *text = &writer->text;
    text->count = 0;
    for (size_t i = 0; i < writer->frames.count; i++) {
        struct frame frame = writer->frames.items[i];
        buffer_text(text, i ? " @ " : "");
        if (!frame.function) {
            buffer_printf(text, "0x%" PRIx64, frame.address - writer->base);
            continue;
        }
        buffer_text(text, frame.function->text);
        if (i + 1 == writer->frames.count)
            break;
        buffer_printf(text, ":%" PRIu32, frame.at.offset);
        if (frame.at.discriminator)
            buffer_printf(text, ".%" PRIu32, frame.at.discriminator);
    }
    *out = arena_string(&writer->texts, buffer_string(text), text->count);
    TRY_ALLOC(*out && !text->failed);
    return NULL;
}

static int compare_blocks(const void *left, const void *right)
{
    return strcmp(((const struct context_text *)left)->context,
                  ((const struct context_text *)right)->context);
}

static void write_list(const struct unsymbolized_writer *writer, struct buffer *out,
                       struct count_list list, const char *arrow)
{
    const char *indent = writer->counts->shape.has_contexts ? "  " : "";
    buffer_printf(out, "%s%zu\n", indent, list.count);
    for (const struct count_entry *entry = list.items; list.count--; entry++)
        buffer_printf(out, "%s%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", indent,
                      entry->key.from - writer->base, arrow, entry->key.to - writer->base,
                      entry->value);
}

static struct error *write_blocks(struct unsymbolized_writer *writer, struct output *out)
{
    TRY(counts_group(writer->counts, &writer->groups));
    for (size_t i = 0; i < writer->groups.count; i++) {
        struct context_text block = {.counts = &writer->groups.items[i]};
        TRY(spell_context(writer, block.counts->context, &block.context));
        TRY_ALLOC(VEC_PUSH(&writer->blocks, block));
    }
    VEC_SORT(&writer->blocks, compare_blocks);
    for (size_t i = 0; i < writer->blocks.count; i++) {
        struct context_text block = writer->blocks.items[i];
        if (writer->counts->shape.has_contexts)
            buffer_printf(&out->buffer, "[%s]\n", block.context);
        write_list(writer, &out->buffer, block.counts->ranges, "-");
        write_list(writer, &out->buffer, block.counts->branches, "->");
        TRY(output_drain(out));
    }
    return NULL;
}

struct error *unsymbolized_write(struct counts *counts, uint64_t base, const char *path)
{
    struct output out;
    TRY(output_open(&out, path));
    struct unsymbolized_writer writer = {.counts = counts, .base = base};
    struct error *error = output_close(&out, write_blocks(&writer, &out));
    VEC_FREE(&writer.groups);
    VEC_FREE(&writer.blocks);
    arena_deinit(&writer.texts);
    buffer_deinit(&writer.text);
    VEC_FREE(&writer.frames);
    return error;
}
