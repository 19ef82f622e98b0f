// Calling contexts as lists of frames, outermost first, and the rules that shorten them.
#pragma once

#include "base/error.h"
#include "base/location.h"
#include "base/names.h"
#include "base/vec.h"

struct scope;

// A function and a place in it, or with no function, the address of a call instruction.
struct frame {
    const struct name *function;
    union {
        struct location at;
        uint64_t address;
    };
};

typedef VEC(struct frame) frame_list;

static inline bool frame_equal(struct frame a, struct frame b)
{
    return a.address == b.address && a.function == b.function;
}

enum { NO_LIMIT = -1 };

struct context_limits {
    int32_t longest_repeat; // The longest run of frames that counts as recursion.
    int32_t callers;        // How many of the innermost callers are kept.
};

// Removes recursion from a list of callers, so that "a b c b c d" becomes "a b c d", and then
// drops the outermost frames that are too many.
void frames_shorten(frame_list *callers, struct context_limits limits);

// Appends the call sites that `scope` is inlined at, outermost first.
MUST_CHECK struct error *frames_append_inliners(frame_list *frames, const struct scope *scope);

// The same for a scope of probes. A call that had no probe has index 0: it cannot be named, so it
// and all the frames before it are removed.
MUST_CHECK struct error *frames_append_probe_inliners(frame_list *frames,
                                                      const struct scope *scope);

void frames_reverse(frame_list *frames);

MUST_CHECK struct error *frames_copy(frame_list *to, const frame_list *from);

// The number of frames at the start of `frames` that `other` starts with too.
size_t frames_shared_prefix(const frame_list *frames, const frame_list *other);
