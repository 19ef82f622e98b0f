// Reads the pieces that LLVM's binary formats share. Every number is a ULEB128.
//
//     summary = sum largest largest_head counts functions n, n x (cutoff least reached)
//     names   = n, n x name
//     record  = head body
//     body    = name total n, n x entry, n, n x (offset discriminator body) [vtables]
//     entry   = offset discriminator count n, n x (name count)
//     vtables = n, n x (offset discriminator n, n x (name count))
//
// A name in a body is an index into the names; that of a flat context's body, into the contexts.
#pragma once

#include "format/reader.h"

enum name_encoding { NAMES_AS_TEXT, NAMES_AS_ULEB_GUIDS, NAMES_AS_FIXED_GUIDS };

struct decoder {
    struct profile_reader *reader;
    struct cursor at;
    const char *inflated; // The name of the compressed section that `at` is in, or NULL.
    bool has_vtables;
    bool contexts_in_names; // Before LLVM 14, a flat context was a name such as "[a:1 @ b]".
    VEC(const struct name *) names;
    VEC(struct context *) contexts;
    VEC(uint64_t) inlinees_left; // For each body that is open.
};

// The error for what is wrong at the cursor.
MAKES_ERROR struct error *decoder_error(const struct decoder *decoder, const char *problem);

// The error for a read past the end, if there was one.
MUST_CHECK struct error *decoder_check(const struct decoder *decoder);

// The number of items that follow, which each take a byte or more.
MUST_CHECK struct error *decode_length(struct decoder *decoder, uint64_t *length);
MUST_CHECK struct error *decode_location(struct decoder *decoder, struct location *at);
MUST_CHECK struct error *decode_name(struct decoder *decoder, const struct name **name);

// Finds or adds the top-level profile or flat context whose index is next.
MUST_CHECK struct error *decode_subject(struct decoder *decoder, struct context **context);

// Reads the location and name of an inlinee of `*context`, and moves `*context` down to it.
MUST_CHECK struct error *decode_inlinee(struct decoder *decoder, struct context **context);

MUST_CHECK struct error *decode_summary(struct decoder *decoder);
MUST_CHECK struct error *decode_names(struct decoder *decoder, enum name_encoding encoding);

// Reads records up to the cursor's end, and counts them.
MUST_CHECK struct error *decode_records(struct decoder *decoder, uint64_t *count);

void decoder_deinit(struct decoder *decoder);
