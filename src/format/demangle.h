// Readable C++ and Rust names.
#pragma once

#include "base/error.h"
#include "base/names.h"

// A zeroed one is empty.
struct spellings {
    const struct name **by_id; // For each name of the table that it was made from.
    struct names readable;
};

// A name stays as it is unless `demangle` is set and it is a mangled one.
MUST_CHECK struct error *spellings_init(struct spellings *spellings, const struct names *names,
                                        bool demangle);

void spellings_deinit(struct spellings *spellings);
