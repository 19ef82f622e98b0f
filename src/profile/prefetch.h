// A large trie lies scattered in memory, so a pass over it mostly waits unless it asks ahead.
#pragma once

#include "base/numbers.h"
#include "profile/profile.h"

static ALWAYS_INLINE void prefetch_context(const struct context *context)
{
    __builtin_prefetch(context);
    __builtin_prefetch(&context->body);
    __builtin_prefetch(&context->children);
}

// This reads the context, which should have been asked for earlier.
static ALWAYS_INLINE void prefetch_lists(const struct context *context)
{
    __builtin_prefetch(context->children.items);
    __builtin_prefetch(context->body.items);
    __builtin_prefetch(context->targets.items);
}

// For a loop that is at the first of `count` contexts.
static ALWAYS_INLINE void prefetch_contexts_ahead(struct context *const *contexts, size_t count)
{
    enum { LISTS_AHEAD = 6, CONTEXT_AHEAD = 12 };
    if (count > CONTEXT_AHEAD) {
        prefetch_context(contexts[CONTEXT_AHEAD]);
        prefetch_lists(contexts[LISTS_AHEAD]);
    }
}
