// The first half of a profile for GCC: the counts of each body (binary/gcc_functions.h) by itself.
#pragma once

#include "binary/gcc_functions.h"
#include "generate/generator.h"

// Or for a later one: these read version 3 of the format.
static inline bool is_for_gcc_16(const struct generate_options *options)
{
    return options->gcov_version >= 3;
}

struct body_counts {
    const struct gcc_body *body;
    struct context counts; // Only its lines and call targets, by raw discriminator.
    uint64_t entries;
    uint64_t jumps_back; // Within it, to a lower address.
    uint64_t loops;      // Jumps from inside it back to its entry.
    uint64_t largest;    // Of its lines and those of all that is inlined in it.
    uint32_t levels;     // How deep the inlining in it goes, in code that ran.
};

struct counted_bodies {
    struct generator generator; // First, so that it leads here. Its profile is only for memory.
    struct gcc_functions *functions;
    VEC(struct body_counts) by_id; // A body comes after that which it is inlined in.
};

// Call counted_bodies_deinit() whatever the outcome.
MUST_CHECK struct error *count_bodies(struct counted_bodies *bodies, const struct generator *like,
                                      struct group_list groups);
void counted_bodies_deinit(struct counted_bodies *bodies);
