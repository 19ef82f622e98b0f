// jobs/ puts the layers together, one job for each command. A job takes options and returns values.
//
// The main job: recordings and binaries in, a profile for each binary out. gen_run() does it all.
// Its steps can also be taken one by one, so that counting once serves several profiles:
//
//     TRY(gen_count(&options, &warnings, &outcome, &job));
//     error = gen_generate(job, 0, &options, KEEP_COUNTS, &made); // Again with other options.
//     if (!error)
//         error = gen_write(&made, &options.write, &warnings);
//     gen_profile_deinit(&made);
//     gen_job_destroy(job);
#pragma once

#include "counts/rules.h"
#include "format/format.h"
#include "generate/generate.h"
#include "jobs/gen/outcome.h"

enum gen_source {
    SOURCE_RECORDINGS,   // And counts files.
    SOURCE_UNSYMBOLIZED, // One unsymbolized profile.
    SOURCE_PROFILE,      // One finished profile, which is only refined.
};

enum gen_product { PRODUCT_PROFILE, PRODUCT_UNSYMBOLIZED, PRODUCT_COUNTS };

enum { ENOUGH_PLAIN_SAMPLES = 10000 };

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
    const char *stats;         // Where to write the account as JSON, or NULL.
    const char *data_accesses; // A dump of them, for vtable counts, or NULL.

    // Unsymbolized profiles hold offsets from the first executable segment, unless these say else.
    bool absolute_addresses, offsets_from_first_segment;
    bool list_symbols;
    bool keep_call_tree; // For gen_generate().
    bool precise;
    double density_threshold; // A sparser profile gets a warning.
    unsigned threads;         // 0 for as many as there are usable CPUs.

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
     .rules = DEFAULT_COUNTING_RULES,                                                  \
     .generate = {.infer_missing_frames = true, .longest_tail_chain = UINT32_MAX - 1}, \
     .refine = REFINE_DEFAULTS}

// Release `*outcome`, which starts zeroed, whether or not it succeeds.
MUST_CHECK struct error *gen_run(const struct gen_options *options, struct warnings *warnings,
                                 struct gen_outcome *outcome);

// Open binaries, each with its counts.
struct gen_job;

// Opens the binaries and counts the inputs, but writes nothing, so `output` may be NULL. `*outcome`
// is as above, and gets the times of this step and later ones. It, the warnings and what the
// options point to must outlive the job. `*out` is set only on success.
MUST_CHECK struct error *gen_count(const struct gen_options *options, struct warnings *warnings,
                                   struct gen_outcome *outcome, struct gen_job **out);

// The named binaries come first, as given. Those discovered that have samples follow, by path.
size_t gen_binary_count(const struct gen_job *job);

// It lasts as long as the job.
struct binary *gen_binary(const struct gen_job *job, size_t index);

struct sampled_files {
    struct mapped_file *items;
    size_t count, capacity;
};

// Fills an empty list with the files that the recordings map, by descending samples. Counts files
// name none. The paths last as long as the job. False if memory ran out.
bool gen_list_files(const struct gen_job *job, struct sampled_files *files);

// False if the inputs are known not to come from the software recorder, which takes many samples in
// a row.
bool gen_may_have_bursts(const struct gen_job *job);

void gen_job_destroy(struct gen_job *job);

enum counts_use {
    KEEP_COUNTS,
    SPEND_COUNTS, // Free them before refining, to save memory. The binary gives no more profiles.
};

struct gen_profile {
    struct profile *profile; // NULL after a failure.
    struct binary_outcome outcome;
    struct profile *call_tree; // Its contexts before refining, if it had any and they were wanted.
};

// Makes the profile of the binary at `index`, or says why its counts give none. `output` names it,
// in messages and for gen_write(). The inputs, the binaries and the rules stay those of the
// counting, whatever `options` say. Release `*out` whether or not this succeeds.
MUST_CHECK struct error *gen_generate(struct gen_job *job, size_t index,
                                      const struct gen_options *options, enum counts_use use,
                                      struct gen_profile *out);

MUST_CHECK struct error *gen_write(const struct gen_profile *made,
                                   const struct write_options *options, struct warnings *warnings);

void gen_profile_deinit(struct gen_profile *made);
