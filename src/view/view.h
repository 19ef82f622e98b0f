// view/ lays out as text what the jobs find: listings, tables, summaries and JSON.
//
// Ways to show a profile to people and to viewers. None of them can be read back.
#pragma once

#include "base/output.h"
#include "format/demangle.h"
#include "format/format.h"
#include "format/frames.h"
#include "profile/order.h"
#include "profile/walk.h"

struct view {
    const struct profile *profile;
    struct output *output;
    struct buffer *out; // That of `output`.
    struct spellings spellings;
    struct records records; // In output order.

    // For reuse from one record to the next.
    struct walk walk;
    struct frames frames;
    struct sorted_targets sorted;
};

// Call view_finish() afterwards, even after a failure.
MUST_CHECK struct error *view_init(struct view *view, const struct profile *profile,
                                   struct output *output, bool demangle);

// Frees the view, and returns `outcome` or else an error of its own.
MUST_CHECK struct error *view_finish(struct view *view, struct error *outcome);

static inline const struct name *view_spelling(const struct view *view, const struct name *name)
{
    return view->spellings.by_id[name->id];
}

// Appends a record's name, or its context without brackets.
void view_record_name(struct view *view, struct context *record);

// As walk_next() on the view's walk, but stays at the record if its children are no inlinees.
bool view_next_inlinee(struct view *view);

// The indented dump of one record; of an empty one if `record` is NULL.
MUST_CHECK struct error *view_dump(struct view *view, struct context *record);
MUST_CHECK struct error *view_json(struct view *view);

// In these two, each function and inlinee is a stack, with the part of its total that is its own.
MUST_CHECK struct error *view_folded_stacks(struct view *view);
MUST_CHECK struct error *view_pprof(struct view *view);

void view_summary(struct view *view, const struct summary *summary);
void view_sections(struct view *view, const struct file_facts *facts);
MUST_CHECK struct error *view_symbols(struct view *view);

// Lists at most `limit` functions, or all hot ones if it is 0.
MUST_CHECK struct error *view_hot_functions(struct view *view, const struct summary *summary,
                                            uint32_t limit);
