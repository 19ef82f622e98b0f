// What a report shows, or compares that with: a profile's file, or a profile made from recordings.
#pragma once

#include "format/demangle.h"
#include "jobs/gen/gen.h"
#include "jobs/report/report.h"
#include "report/page.h"

struct subject_files {
    const char *const *paths;
    size_t count;
    const char *binary, *debug_binary; // Either may be NULL.
};

// A zeroed one is empty. It must not move once it is loaded.
struct subject {
    struct gen_profile made; // Of a profile's file, only `profile`.
    struct profile *shown;   // The whole call tree if there is one, and else the profile.
    struct spellings spellings;
    struct page_edition page;

    // Only for recordings.
    struct gen_job *job;
    const char *binary;
    VEC(struct gen_input) inputs;
    struct gen_outcome outcome;
    struct page_recording recording;
};

// Release the subject whether or not this succeeds.
MUST_CHECK struct error *subject_load(struct subject *subject, struct subject_files files,
                                      const struct report_options *options,
                                      struct warnings *warnings);

void subject_deinit(struct subject *subject);
