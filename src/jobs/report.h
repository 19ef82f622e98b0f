// The job of `csprof report`: a profile as an HTML page.
#pragma once

#include "base/warnings.h"

struct report_options {
    const char *profile, *output;
    const char *base;             // An earlier profile to compare with, or NULL.
    const char *binary;           // For source lines, or NULL.
    const char *debug_binary;     // Its separate debug information; NULL to look for it.
    const char *source_directory; // Where its source is now, or NULL.
    unsigned threads;
};

MUST_CHECK struct error *write_report(const struct report_options *options,
                                      struct warnings *warnings);
