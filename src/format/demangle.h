// Readable C++ and Rust names.
#pragma once

#include "base/buffer.h"
#include "base/names.h"

// Each replaces `text` by the readable name, and is false if `mangled` is not of its language.
bool demangle_rust_without_hashes(struct buffer *text, const char *mangled);
bool demangle_cxx(struct buffer *text, const char *mangled);
bool demangle_cxx_without_parameters(struct buffer *text, const char *mangled);

// A zeroed one is empty.
struct spellings {
    const struct name **by_id; // For each name of the table that it was made from.
    struct names readable;
};

// A name stays as it is unless `demangle` is set and it is a mangled one.
MUST_CHECK struct error *spellings_init(struct spellings *spellings, const struct names *names,
                                        bool demangle);

void spellings_deinit(struct spellings *spellings);
