// The shape of a function's source, as a profile by lines or a binary shows it, and whether two
// shapes are of the same source.
//
// Neither shows every line: the optimizer drops some, and others were not sampled. So a line that
// one lacks proves nothing. What shows an edit is that the profile's lines find clearly more of
// their marks if they are moved:
//
//     offset    0    1    2       3      4       5
//     profile   x    x    loop    f()    x
//     binary    x    x    x       loop   f()     x       one line was put in before the loop
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

// An offset from here on is negative: a line of a macro, of another file, or none.
enum { FIRST_FOREIGN_OFFSET = 0x8000 };

enum mark_kind { MARK_CODE, MARK_BRANCH, MARK_INDIRECT_CALL, MARK_CALL };

// Something that is seen on a line.
struct line_mark {
    uint16_t offset, kind;
    uint32_t value; // The discriminator of a branch, or the id of a callee.
};

// A zeroed one is empty.
struct shape {
    struct line_mark *items;
    size_t count, capacity;
    size_t settled; // So many marks are sorted and distinct.
};

// Passes over a foreign offset. False if memory ran out.
bool shape_add(struct shape *shape, uint32_t offset, enum mark_kind kind, uint32_t value);

// Call it between adding and reading.
void shape_settle(struct shape *shape);

// The marks of one line; they belong to `shape`.
struct shape shape_line(const struct shape *shape, uint32_t offset);

// The offsets from `start` up to `end`.
struct offset_range {
    uint32_t start, end;
};

static inline bool offset_range_holds(struct offset_range range, uint32_t offset)
{
    return offset >= range.start && offset < range.end;
}

// Reasons to expect that shapes lack few lines.
struct shape_trust {
    bool has_own_code; // The binary has a copy that is not inlined, so less is optimized away.
    bool returns;      // The profile saw it return, and so has its last line.
};

// Finds the lines of `profiled` that stand elsewhere, or nowhere, in `built`; mostly none.
MUST_CHECK struct error *shape_find_edit(const struct shape *profiled, const struct shape *built,
                                         struct shape_trust trust, struct offset_range *edited);
