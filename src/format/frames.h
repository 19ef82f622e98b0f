// The frames of a context, and how locations and contexts are spelled in text.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

// Outermost first. Reuse it, and free it with VEC_FREE().
struct frames {
    struct context **items;
    size_t count, capacity;
};

// False if memory ran out.
bool frames_of(struct context *context, struct frames *frames);

// Where frame `i` calls the next; (0, 0) for the leaf.
static inline struct location frame_location(const struct frames *frames, size_t i)
{
    return i + 1 < frames->count ? frames->items[i + 1]->call_site : (struct location){0};
}

static inline void buffer_name(struct buffer *buffer, const struct name *name)
{
    buffer_append(buffer, name->text, name->length);
}

// "3", or "3.1" if there is a discriminator.
void buffer_location(struct buffer *buffer, struct location at);

// "main:3 @ foo:2.1 @ bar". `spellings`, unless NULL, replaces each name by its id.
void buffer_frames(struct buffer *buffer, const struct frames *frames,
                   const struct name *const *spellings);

void buffer_indent(struct buffer *buffer, size_t spaces);

// The children of a flat context are no inlinees.
static inline uint32_t inlinee_count(const struct profile *profile, const struct context *context)
{
    return profile->flat_contexts ? 0 : context->children.count;
}

// Whether its caller has vtable counts at this inlinee's call site, and it is the last one there.
bool ends_vtable_site(const struct context *inlinee);
