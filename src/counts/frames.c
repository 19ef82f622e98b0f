#include "counts/frames.h"

#include "binary/binary.h"

#include <string.h>

static void remove_frames(frame_list *frames, size_t first, size_t count)
{
    frames->count -= count;
    memmove(frames->items + first, frames->items + first + count,
            (frames->count - first) * sizeof *frames->items);
}

// Wherever `length` frames equal the next `length`, removes the second copy. Each pair of runs is
// compared from its end, since a mismatch there rules out every start before it: a list with no
// recursion costs one comparison for each `length` frames.
static void remove_repeats(frame_list *frames, size_t length)
{
    for (size_t start = 0; start + 2 * length <= frames->count;) {
        const struct frame *run = frames->items + start;
        size_t unmatched = length;
        while (unmatched && frame_equal(run[unmatched - 1], run[unmatched - 1 + length]))
            unmatched--;
        if (unmatched)
            start += unmatched;
        else
            remove_frames(frames, start + length, length);
    }
}

void frames_shorten(frame_list *callers, struct context_limits limits)
{
    size_t longest = limits.longest_repeat == NO_LIMIT ? SIZE_MAX : (size_t)limits.longest_repeat;
    for (size_t length = 1; 2 * length <= callers->count && length <= longest; length++)
        remove_repeats(callers, length);
    if (limits.callers >= 0 && callers->count > (size_t)limits.callers)
        remove_frames(callers, 0, callers->count - (size_t)limits.callers);
}

struct error *frames_append_inliners(frame_list *frames, const struct scope *scope)
{
    TRY_ALLOC(VEC_RESERVE(frames, frames->count + scope->depth));
    frames->count += scope->depth;
    for (size_t at = frames->count; scope->caller; scope = scope->caller)
        frames->items[--at] = (struct frame){scope->caller->function, .at = scope->call_site};
    return NULL;
}

struct error *frames_append_probe_inliners(frame_list *frames, const struct scope *scope)
{
    TRY(frames_append_inliners(frames, scope));
    size_t named = 0;
    while (named < scope->depth && frames->items[frames->count - 1 - named].at.offset)
        named++;
    if (named < scope->depth)
        remove_frames(frames, 0, frames->count - named);
    return NULL;
}

void frames_reverse(frame_list *frames)
{
    for (size_t i = 0; i < frames->count / 2; i++) {
        struct frame inner = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = inner;
    }
}

struct error *frames_copy(frame_list *to, const frame_list *from)
{
    TRY_ALLOC(VEC_RESERVE(to, from->count));
    to->count = from->count;
    if (from->count)
        memcpy(to->items, from->items, from->count * sizeof *from->items);
    return NULL;
}

size_t frames_shared_prefix(const frame_list *frames, const frame_list *other)
{
    size_t limit = MIN(frames->count, other->count), shared = 0;
    while (shared < limit && frame_equal(frames->items[shared], other->items[shared]))
        shared++;
    return shared;
}
