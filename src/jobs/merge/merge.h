// Merging profiles: read and add up the inputs, trim, convert, filter, write.
#pragma once

#include "base/buffer.h"
#include "format/format.h"

enum failure_mode {
    FAIL_IF_ANY, // An input that cannot be read is an error.
    FAIL_IF_ALL, // It is left out with a warning, unless no input can be read.
    FAIL_NEVER,
};

enum layout_change { LAYOUT_KEEP, LAYOUT_NEST, LAYOUT_FLAT, LAYOUT_CONTEXTS };

struct merge_input {
    const char *path;
    uint64_t weight;
};

// A zeroed list is empty. It owns its paths.
struct merge_inputs {
    struct merge_input *items;
    size_t count, capacity;
    struct arena paths;
};

// Adds a file, or all the files in and below a directory.
MUST_CHECK struct error *merge_inputs_add(struct merge_inputs *inputs, const char *path);

// The same for "WEIGHT,PATH".
MUST_CHECK struct error *merge_inputs_add_weighted(struct merge_inputs *inputs, const char *text);

// The same for each line of a file, in either form.
MUST_CHECK struct error *merge_inputs_add_listed(struct merge_inputs *inputs, const char *list);

void merge_inputs_deinit(struct merge_inputs *inputs);

// A path or pattern that is NULL or empty is not used.
struct merge_options {
    const char *output;
    unsigned threads;
    enum failure_mode failure_mode;
    struct read_options read;
    const char *renaming_path;    // Lines of "OLD NEW".
    const char *match_path;       // A binary whose names the functions are to get.
    struct buffer *match_account; // Gets what was renamed and what could not be; may be NULL.
    bool drop_symbols;            // Ignore the inputs' symbol lists.

    struct threshold_options thresholds;
    bool merge_cold; // Only flat contexts can be merged.
    bool trim_cold;
    uint32_t cold_depth;

    enum layout_change layout;
    bool merged_bases, keep_attributes;

    const char *keep_pattern, *drop_pattern; // Extended regular expressions.
    const char *symbols_path;                // More names for the symbol list, one to a line.
    bool partial;
    struct write_options write;
    uint64_t size_limit; // Leave out the coldest profiles until the file fits; 0 is no limit.
};

MUST_CHECK struct error *merge_profiles(const struct merge_inputs *inputs,
                                        const struct merge_options *options,
                                        struct warnings *warnings);
