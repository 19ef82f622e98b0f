// Lays out a profile for people, or exports it for a viewer.
#pragma once

#include "base/output.h"
#include "format/format.h"

enum show_format { SHOW_TEXT, SHOW_JSON, SHOW_PPROF, SHOW_FOLDED };

// Zeroed options print the whole profile as text.
struct show_options {
    enum show_format format;
    const char *function; // Show only the profile of exactly this name.
    bool demangle;
    bool sections_only;      // The section table of an ext-binary file, and nothing else.
    bool symbols;            // These three follow the profile.
    bool summary;            //
    bool hot_functions;      //
    uint32_t hot_limit;      // If not 0, implies `hot_functions` and lists at most so many.
    bool summary_by_context; // Where the file has no summary: do not merge flat contexts for it.
};

MUST_CHECK struct error *show_check_options(const struct show_options *options);

// `path` and `facts` are of the file that the profile was read from.
MUST_CHECK struct error *show_profile(const char *path, const struct profile *profile,
                                      const struct file_facts *facts,
                                      const struct show_options *options, struct warnings *warnings,
                                      struct output *out);
