#include "view/overlap.h"
#include "cli/read_flags.h"
#include "cli/threshold_flags.h"
#include "jobs/overwrite.h"

struct overlap_settings {
    struct overlap_options options;
    struct overlap_rows rows;
    const char *output;
    enum profile_kind kind;
    bool contextless_summary;
};
#define FLAG_SETTINGS struct overlap_settings

static const struct overlap_settings defaults = {.options.thresholds = THRESHOLD_DEFAULTS,
                                                 .rows.value_cutoff = UINT64_MAX,
                                                 .output = "-",
                                                 .contextless_summary = true};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(output), .value_name = "FILE", .common = true,
     .help = "Where to write", .default_text = "standard output"},
    {"similarity-cutoff", FLAG_INTO(rows.similarity_cutoff), .common = true,
     .help = "List the functions that are less similar than N millionths"},
    {"value-cutoff", FLAG_INTO(rows.value_cutoff), .common = true,
     .help = "List the functions that have a count of N or more in TEST", .default_text = "none"},
    {"function", FLAG_INTO(rows.name_part), .value_name = "TEXT", .common = true,
     .help = "List the functions whose name or context contains this"},
    THRESHOLD_FLAGS(options.thresholds),
    {"profile-summary-contextless", FLAG_INTO(contextless_summary),
     .help = "Merge flat contexts by function, for a summary that a file lacks"},
    READ_FLAGS(options.read, kind),
    UNUSED_SWITCH("cs"),
    UNUSED_SWITCH("generate-merged-base-profiles"),
    UNUSED_SWITCH("extbinary-write-vtable-type-prof"),
    {0},
};

static struct error *print(const struct overlap_settings *settings,
                           const struct compared_profiles *compared)
{
    struct output out;
    TRY(output_open(&out, settings->output));
    return output_close(&out, write_overlap(compared, &settings->rows, &out));
}

static struct error *run(struct invocation *invocation)
{
    struct overlap_settings *settings = invocation->settings;
    TRY(check_profile_kind(settings->kind));
    if (invocation->arguments.count != 2)
        return error_new(ERROR_USAGE,
                         "overlap takes two profiles, as in 'csprof overlap old.prof new.prof'");
    for (enum side side = BASE; side < SIDES; side++) {
        settings->options.paths[side] = invocation->arguments.items[side];
        TRY(check_not_overwritten(settings->options.paths[side], settings->output));
    }
    settings->options.summary_by_context = !settings->contextless_summary;
    struct compared_profiles compared;
    struct error *error = compare_profiles(&settings->options, &invocation->warnings, &compared);
    if (!error)
        error = print(settings, &compared);
    compared_profiles_deinit(&compared);
    return error;
}

const struct command overlap_command = {
    .name = "overlap",
    .summary = "Measure how alike two profiles are",
    .usage = "[FLAGS] BASE TEST",
    .description = "Similarity compares the shapes of the profiles, whatever their numbers of "
                   "samples. Sample overlap compares the counts themselves.",
    .example = "csprof overlap --similarity-cutoff=800000 last-week.prof today.prof",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
