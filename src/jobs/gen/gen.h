// The main job: recordings and binaries in, a profile for each binary out.
#pragma once

#include "counts/rules.h"
#include "format/format.h"
#include "format/gcc.h"
#include "generate/generate.h"
#include "jobs/gen/outcome.h"

enum gen_source {
    SOURCE_RECORDINGS,   // And counts files.
    SOURCE_UNSYMBOLIZED, // One unsymbolized profile.
    SOURCE_PROFILE,      // One finished profile, which is only refined.
};

enum gen_product { PRODUCT_PROFILE, PRODUCT_UNSYMBOLIZED, PRODUCT_COUNTS };

struct gen_input {
    const char *path;
    enum trace_format format;
};

struct gen_options {
    enum gen_source source;
    const struct gen_input *inputs;
    size_t input_count;
    const char *const *binaries;
    size_t binary_count;
    bool all_binaries; // Also every other binary that has samples and can be profiled.
    bool kernel;
    enum gen_product product;
    const char *output;        // With several binaries, a directory.
    struct profile **result;   // If not NULL, gets one binary's profile; `output` only names it.
    const char *stats;         // Where to write the account as JSON, or NULL.
    const char *data_accesses; // A dump of them, for vtable counts, or NULL.

    // Unsymbolized profiles hold offsets from the first executable segment, unless these say else.
    bool absolute_addresses, offsets_from_first_segment;
    bool list_symbols;
    bool precise;
    double density_threshold; // A sparser profile gets a warning.
    unsigned threads;

    // Of these, `threads`, `warnings`, `precise` and `limits` are taken from above.
    struct binary_options binary;
    struct trace_options trace;
    struct counting_rules rules;
    struct generate_options generate;
    struct refine_options refine;
    struct read_options read;
    struct write_options write;

    // Told of each executable mapping, or NULL.
    void (*on_mapping)(const struct mapping *mapping);
};

#define GEN_DEFAULTS                                                                   \
    {.density_threshold = 50,                                                          \
     .threads = 1,                                                                     \
     .rules = DEFAULT_COUNTING_RULES,                                                  \
     .generate = {.infer_missing_frames = true, .longest_tail_chain = UINT32_MAX - 1}, \
     .refine = REFINE_DEFAULTS,                                                        \
     .write.gcov_version = GCC_DEFAULT_VERSION}

// Release `*outcome`, which starts zeroed, whether or not it succeeds.
MUST_CHECK struct error *gen_run(const struct gen_options *options, struct warnings *warnings,
                                 struct gen_outcome *outcome);
