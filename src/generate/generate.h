// Counts to a finished profile, by the counting rules that the compiler expects.
#pragma once

#include "binary/binary.h"
#include "counts/counts.h"
#include "profile/refine.h"

struct generate_options {
    struct context_limits limits;
    bool infer_missing_frames;
    uint32_t longest_tail_chain;
    bool fill_zero_for_all; // Without contexts: functions that never ran get a profile of zeros.
    bool update_totals;     // A total becomes the sum of the body counts.
    bool ignore_inlining;   // Do not mark the contexts that were inlined in the binary.
    bool for_gcc;           // Count as GCC reads a profile,
    unsigned gcov_version;  // in this version of its format.
    bool precise;           // Correct what llvm-profgen counts wrongly.
    bool spends_counts;     // They are then good only for counts_deinit().
    unsigned threads;
};

// What generating fills. All start empty.
struct generated {
    struct profile *profile;
    struct code_sizes *sizes; // May be NULL.
    struct owed_zeros
        *zeros; // If not NULL, the profile may have notes, which last as the binary does.
    // Those that lost their callers at a call with no probe, as none does in a precise profile.
    uint64_t *cut_samples;
};

MUST_CHECK struct error *generate_profile(struct binary *binary, struct counts *counts,
                                          const struct generate_options *options,
                                          const struct generated *out);

// Fills `sizes` for the functions of a profile that was made earlier.
MUST_CHECK struct error *generate_sizes_for(struct binary *binary, const struct profile *profile,
                                            const struct generate_options *options,
                                            struct code_sizes *sizes);

// Adds vtable counts to a nested profile by lines. In `accesses`, `from` is an instruction and `to`
// the data that it read.
MUST_CHECK struct error *generate_vtables(struct binary *binary, const struct counts *accesses,
                                          const struct generate_options *options,
                                          struct profile *profile);
