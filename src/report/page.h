// A profile as one HTML page that needs no other file. The page itself is in report/page/.
#pragma once

#include "base/output.h"
#include "report/listing.h"

struct page_input {
    const struct model *model;
    const char *paths[EDITIONS];
    double density[EDITIONS], wanted_density;
    const struct listings *listings; // NULL without a binary.
    const char *source_directory;    // May be NULL.
};

// Warns of source that it cannot show.
MUST_CHECK struct error *page_write(const struct page_input *input, struct output *output,
                                    struct warnings *warnings);
