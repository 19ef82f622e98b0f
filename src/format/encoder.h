// Writes the pieces that LLVM's binary formats share, which decoder.h shows.
#pragma once

#include "format/name_table.h"
#include "format/writer.h"
#include "profile/walk.h"

struct encoder {
    struct profile_writer *writer;
    bool with_vtables;
    struct name_table names;
    struct sorted_targets sorted;
    struct walk walk;
};

// Call encoder_finish() afterwards, even after a failure.
MUST_CHECK struct error *encoder_init(struct encoder *encoder, struct profile_writer *writer);

// Frees the encoder, and returns `outcome` or else an error of its own.
MUST_CHECK struct error *encoder_finish(struct encoder *encoder, struct error *outcome);

// If memory runs out, these mark the buffer as failed.
void encode_magic(struct buffer *out, enum llvm_encoding encoding);
void encode_location(struct buffer *out, struct location at);
void encode_name(const struct encoder *encoder, struct buffer *out, const struct name *name);
void encode_names(const struct encoder *encoder, struct buffer *out, bool as_guids);
void encode_subject(const struct encoder *encoder, struct buffer *out,
                    const struct profile_record *record);
void encode_record(struct encoder *encoder, struct buffer *out,
                   const struct profile_record *record);

MUST_CHECK struct error *encode_summary(const struct encoder *encoder, struct buffer *out);
