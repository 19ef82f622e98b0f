// Putting off the zeros of a profile by probes. Each context has a count for every probe of its
// body, though in a large program four fifths of those are 0, and the pre-inliner folds nine tenths
// of the contexts away. So a context may instead hold one *note*, which names a list of locations.
// A note is a body entry that sorts after all real ones, and merges as they do. With GDB, this
// saves a tenth of the time and a third of the memory.
#pragma once

#include "profile/profile.h"

// Notes take the offsets from here up, one for each table.
#define FIRST_NOTE_OFFSET (UINT32_C(1) << 31)

struct location_list {
    const struct location *items; // Sorted and distinct.
    uint32_t count;
};

typedef VEC(struct location_list) location_lists;

// Zeroed, it is empty. Each thread has a table of its own.
struct owed_zeros {
    VEC(location_lists) tables;
};

static inline struct location note_for(unsigned table, size_t index)
{
    return (struct location){FIRST_NOTE_OFFSET + table, (uint32_t)index};
}

// Replaces each note with zeros at those of its locations that have no count.
MUST_CHECK struct error *profile_pay_zeros(struct profile *profile, const struct owed_zeros *owed,
                                           unsigned threads);

void owed_zeros_deinit(struct owed_zeros *owed);
