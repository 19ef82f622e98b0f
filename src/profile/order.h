// The order in which every format lists things. Inlinees come in the order of WALK_BY_NAME.
#pragma once

#include "profile/profile.h"

// A record is what a file lists at its top level: any node with samples among flat contexts, and
// else a child of the root that has samples.
struct profile_record {
    struct context *context;
    size_t rank;    // Its position in order of name, or of context.
    uint64_t total; // A copy, which spares the sort a cache miss for each comparison.
};

struct records {
    struct profile_record *items;
    size_t count, capacity;
};

// Fills an empty list in order of name, or of context. The caller frees it with VEC_FREE(), also
// after a failure.
MUST_CHECK struct error *profile_list_records(const struct profile *profile,
                                              struct records *records);

// Puts them in output order: by descending total, and then by rank.
void records_sort_for_output(struct records *records);

struct sorted_targets {
    struct call_target *items;
    size_t count, capacity;
};

// These replace the contents of `sorted`, which may be reused and is freed with VEC_FREE(), with
// the entries at one location. They return false if memory ran out. Call targets go by descending
// count and then name, and vtables by name.
bool sort_targets_at(const struct context *context, struct location at,
                     struct sorted_targets *sorted);
bool sort_vtables_at(const struct context *context, struct location at,
                     struct sorted_targets *sorted);
