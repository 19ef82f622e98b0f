// What the readers of all formats share.
#pragma once

#include "format/format.h"

// Far more frames than real profiles have. It bounds the size of indented output.
enum { MAX_CONTEXT_DEPTH = 10000 };

#define OTHER_LLVM_REMEDY "convert it with its own 'llvm-profdata merge --sample --text'"
#define DAMAGE_REMEDY "the file is damaged, so make or copy it again"

struct profile_reader {
    const char *path;
    struct bytes file;
    struct read_options options;
    struct profile *profile;
    struct file_facts *facts;
    bool hash_names; // Replace every name by its GUID.
    bool saw_name, saw_guid, saw_dangling_probe, saw_largest_sum;
};

// Each fills in the reader's profile. The binary ones get a cursor that is past the version.
MUST_CHECK struct error *read_text(struct profile_reader *reader);
MUST_CHECK struct error *read_binary(struct profile_reader *reader, struct cursor at, bool compact);
MUST_CHECK struct error *read_extbinary(struct profile_reader *reader, struct cursor at);
MUST_CHECK struct error *read_gcc(struct profile_reader *reader);

// Finds or adds the context written as "[main:3 @ foo]". Sets `*context` to NULL if it is
// malformed.
MUST_CHECK struct error *read_context_text(struct profile_reader *reader, struct bytes text,
                                           struct context **context);

// The profile's name for `text`. A decimal number is a GUID, as no function is called that. Both
// return NULL if memory ran out.
const struct name *reader_name(struct profile_reader *reader, struct bytes text);
const struct name *reader_guid(struct profile_reader *reader, uint64_t guid);

// The location, without the discriminator bits that the options leave out.
static inline struct location reader_location(const struct profile_reader *reader,
                                              struct location at)
{
    unsigned bits = reader->options.discriminator_bits;
    if (reader->profile->flow_sensitive && bits && bits < 32)
        at.discriminator &= (1U << bits) - 1;
    return at;
}

// Adds to a total or a head count.
static inline void reader_add_sum(struct profile_reader *reader, uint64_t *sum, uint64_t amount)
{
    reader->saw_largest_sum |= amount == UINT64_MAX;
    profile_add(reader->profile, sum, amount);
}
