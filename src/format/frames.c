#include "format/frames.h"

bool frames_of(struct context *context, struct frames *frames)
{
    size_t depth = 0;
    for (const struct context *node = context; node->parent; node = node->parent)
        depth++;
    if (!VEC_RESERVE(frames, depth))
        return false;
    frames->count = depth;
    for (; depth; context = context->parent)
        frames->items[--depth] = context;
    return true;
}

void buffer_location(struct buffer *buffer, struct location at)
{
    buffer_decimal(buffer, at.offset);
    if (at.discriminator) {
        buffer_char(buffer, '.');
        buffer_decimal(buffer, at.discriminator);
    }
}

void buffer_frames(struct buffer *buffer, const struct frames *frames,
                   const struct name *const *spellings)
{
    for (size_t i = 0; i < frames->count; i++) {
        const struct context *frame = frames->items[i];
        if (i) {
            buffer_char(buffer, ':');
            buffer_location(buffer, frame->call_site);
            buffer_text(buffer, " @ ");
        }
        buffer_name(buffer, spellings ? spellings[frame->function->id] : frame->function);
    }
}

void buffer_indent(struct buffer *buffer, size_t spaces)
{
    static const char blanks[] = "                ";
    for (; spaces > strlen(blanks); spaces -= strlen(blanks))
        buffer_text(buffer, blanks);
    buffer_append(buffer, blanks, spaces);
}

bool ends_vtable_site(const struct context *inlinee)
{
    const struct context *caller = inlinee->parent;
    if (!caller->vtables.count || !targets_at(&caller->vtables, inlinee->call_site).count)
        return false;
    for (uint32_t i = 0; i < caller->children.count; i++) {
        const struct context *other = caller->children.items[i];
        if (location_equal(other->call_site, inlinee->call_site) &&
            name_compare(other->function, inlinee->function) > 0)
            return false;
    }
    return true;
}
