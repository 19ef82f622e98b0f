// What a run of the main job did, and what became of every sample.
#pragma once

#include "base/names.h"
#include "counts/account.h"
#include "trace/trace.h"

struct binary_outcome {
    char *path;
    char *output; // NULL if none was written.
    struct account account;
    bool has_contexts, by_probes;
    bool estimated;  // From samples without branches.
    size_t profiles; // Top-level ones.
    double density;
};

void binary_outcome_deinit(struct binary_outcome *outcome);

struct phase {
    const char *name;
    double seconds;
    double serial_seconds; // Of those, what more threads could not have shortened.
};

enum { MAX_PHASES = 8 };

struct gen_outcome {
    bool has_account; // Samples were read to their end.
    VEC(struct binary_outcome) binaries;
    struct phase phases[MAX_PHASES];
    size_t phase_count;
    double phase_start, shareable_at_start;
    double processor_start, processor_seconds; // Of all the threads.
};

// Adds the time since the last call to the phase of this name. NULL only starts the clock.
void gen_outcome_phase(struct gen_outcome *outcome, const char *name);

MUST_CHECK struct error *gen_outcome_write_stats(const struct gen_outcome *outcome,
                                                 const char *path);

void gen_outcome_deinit(struct gen_outcome *outcome);

struct reason {
    const char *key; // In JSON.
    const char *cause, *remedy;
    uint64_t count;
    uint64_t usual; // A doubt is worth telling if its count is above this.
};

enum account_group { GROUP_SAMPLES, GROUP_ENTRIES, GROUP_RANGES, GROUP_DOUBTS, GROUP_COUNT };

enum { MAX_REASONS = 16 };

// But for doubts, `total` is `used` plus the counts of the reasons.
struct account_page {
    const char *key, *unit;
    uint64_t total, used;
    struct reason reasons[MAX_REASONS];
    size_t reason_count;
};

struct account_page account_page(const struct account *account, enum account_group group);
