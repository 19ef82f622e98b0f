// The job of `csprof report`: recordings or a profile as an HTML page.
#pragma once

#include "base/warnings.h"
#include "jobs/gen/outcome.h"

struct report_options {
    const char *const *inputs; // Recordings and counts files, or one profile.
    size_t input_count;
    const char *output;
    const char *binary;           // May be NULL for a profile, which then has no source lines.
    const char *debug_binary;     // Its separate debug information; NULL to look for it.
    const char *source_directory; // Where its source is now, or NULL.
    const char *base;             // An earlier input to compare with, or NULL.
    const char *base_binary;      // NULL if it is `binary`.
    bool precise;                 // Counts files keep the choice that they were made with.
    unsigned threads;

    // As in trace_options.
    void (*progress)(void *context, uint64_t bytes_done, uint64_t total);
    void *progress_context;
};

// `*outcome` starts zeroed. After a success it has the account of the inputs' samples, if any.
MUST_CHECK struct error *write_report(const struct report_options *options,
                                      struct warnings *warnings, struct gen_outcome *outcome);
