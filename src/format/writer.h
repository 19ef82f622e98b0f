// What the writers of all formats share.
#pragma once

#include "base/output.h"
#include "format/format.h"
#include "format/llvm.h"
#include "profile/order.h"

struct profile_writer {
    const struct profile *profile;
    const struct write_options *options;
    const char *path;
    struct warnings *warnings;
    struct records records; // In output order.
    struct buffer *buffer;  // Append here, and call writer_drain() now and then.
    struct output *output;  // NULL if the bytes are only counted.
    uint64_t counted;
    bool has_unique_names; // Some end in .__uniq.N.
};

MUST_CHECK struct error *writer_drain(struct profile_writer *writer);

// Writes a buffer of the caller's own after all that came before.
MUST_CHECK struct error *writer_put(struct profile_writer *writer, const struct buffer *bytes);

MUST_CHECK struct error *write_text(struct profile_writer *writer);
MUST_CHECK struct error *write_binary(struct profile_writer *writer);
MUST_CHECK struct error *write_extbinary(struct profile_writer *writer);
MUST_CHECK struct error *write_gcc(struct profile_writer *writer);

// The largest count would be read back as a dangling probe.
static inline uint64_t written_count(const struct profile *profile, uint64_t count)
{
    return count - (count == DANGLING_PROBE && profile->probe_based);
}

// sort_targets_at() for a loop over the body, which spares the search where there are no targets.
// `*done` starts at 0, and counts the targets that have been passed.
static inline bool sort_next_targets(const struct context *context, struct location at,
                                     uint32_t *done, struct sorted_targets *sorted)
{
    sorted->count = 0;
    if (*done == context->targets.count || !location_equal(context->targets.items[*done].at, at))
        return true;
    bool sorted_all = sort_targets_at(context, at, sorted);
    *done += (uint32_t)sorted->count;
    return sorted_all;
}
