// The names that a file uses, sorted and numbered.
#pragma once

#include "profile/profile.h"

struct name_list {
    const struct name **items;
    size_t count, capacity;
};

// A zeroed table is empty.
struct name_table {
    struct name_list sorted;
    uint32_t *index_by_id;
};

// Collects the functions, callers and call targets of all the profiles.
MUST_CHECK struct error *name_table_build(struct name_table *table, const struct profile *profile,
                                          bool with_vtables);

void name_table_deinit(struct name_table *table);

// Fills an empty list with the profile's symbol list, sorted and without repeats. False if memory
// ran out.
bool sorted_symbols(const struct profile *profile, struct name_list *symbols);
