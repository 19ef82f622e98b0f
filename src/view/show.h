// Prints a profile for people, or exports it for a viewer.
#pragma once

#include "format/format.h"

enum show_format { SHOW_TEXT, SHOW_JSON, SHOW_PPROF, SHOW_FOLDED };

// Zeroed options print the whole profile as text.
struct show_options {
    struct read_options read;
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

// Either path may be "-".
MUST_CHECK struct error *show_profile(const char *path, const char *output_path,
                                      const struct show_options *options,
                                      struct warnings *warnings);
