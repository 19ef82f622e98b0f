// The binaries that profiles are made for, and which of a recording's mappings are theirs.
//
// A mapping is a binary's if their build ids are equal, whatever the names. If either has none, it
// is the binary's if the file names are equal, and of several such binaries the one at its path.
#pragma once

#include "unwind/counter.h"

struct target {
    struct binary_counts sum;
    char *path;
    char *real_path;    // With symbolic links resolved, as the kernel reports it.
    uint64_t file_hash; // Once counts have needed it.
    bool named;         // By the user, and not discovered.
    bool was_mapped;
    bool spent; // Its counts went into a profile, and are gone.
    // A mapping with the binary's name and another build id, or with no code where it should be.
    char *stranger;
    char *matched_path; // The first that matched by name alone.
};

struct target_options {
    struct binary_options binary;
    bool discover; // Make a target of every mapped file that can be profiled.
    bool kernel;   // The named binary is the Linux kernel.
};

struct targets {
    struct target_options options;
    struct counter *counter;
    VEC(struct target *) all;     // In the counter's order.
    struct names tried;           // The paths that discovery has looked at.
    VEC(struct error *) refusals; // By the id of such a path; NULL if it became a target.
};

MUST_CHECK struct error *targets_open(struct targets *targets, const char *path);

// Does the work of a trace_consumer's bind().
MUST_CHECK struct error *targets_bind(struct targets *targets, const struct mapping *mapping,
                                      struct binding *out);

// Why discovery has no profile for the recording's file at `path`; NULL if it has, or if that is no
// file. The text lasts as long as the targets.
const char *targets_why_skipped(const struct targets *targets, const char *path);

bool target_is_in_kernel(const struct targets *targets, const struct target *target);

void targets_deinit(struct targets *targets);
