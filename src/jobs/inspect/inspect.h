// What a recording, a binary, a profile or a counts file holds, and whether it is fit for use.
#pragma once

#include "base/vec.h"
#include "trace/trace.h"

struct inspect_options {
    const char *binary; // To compare a profile with, or NULL.
    unsigned threads;
    struct warnings *warnings;
};

enum inspected_kind { INSPECTED_RECORDING, INSPECTED_BINARY, INSPECTED_PROFILE, INSPECTED_COUNTS };

struct binary_facts {
    const char *architecture;
    struct bytes build_id;
    bool has_probes, has_debug_info, has_frame_pointers, flow_sensitive;
    size_t functions;
};

// Functions, and the samples in their own lines, wherever they are inlined.
struct profile_share {
    uint64_t functions, samples;
};

struct profile_facts {
    bool probe_based, has_contexts, preinlined, flow_sensitive, hashed_names;
    struct profile_share all;
    bool compared;                       // With a binary.
    struct profile_share stale, missing; // Their source has changed; they do not fit otherwise.
};

struct counts_facts {
    const char *binary;
    struct bytes binary_id; // Its build id, or else a hash of the file.
    uint64_t samples, used_samples;
    bool by_probes, has_branches, has_contexts, precise;
};

struct inspection {
    enum inspected_kind kind;
    struct trace_summary recording;
    struct binary_facts binary;
    struct profile_facts profile;
    struct counts_facts counts;
    bool unfit;
    VEC(const char *) advice; // Why it is unfit, and what would make it better.
    struct arena arena;
};

// Fails only if the file cannot be read. Release `*out` whether or not it succeeds.
MUST_CHECK struct error *inspect(const char *path, const struct inspect_options *options,
                                 struct inspection *out);

void inspection_deinit(struct inspection *inspection);
