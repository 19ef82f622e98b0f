#include "view/overlap.h"
#include "cli/read_flags.h"
#include "cli/threshold_flags.h"

struct overlap_settings {
    struct overlap_options options;
    enum profile_kind kind;
    bool contextless_summary;
};
#define FLAG_SETTINGS struct overlap_settings

static const struct overlap_settings defaults = {
    .options = {.output = "-", .thresholds = THRESHOLD_DEFAULTS, .value_cutoff = UINT64_MAX},
    .contextless_summary = true};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(options.output), .value_name = "FILE", .common = true,
     .help = "Where to write", .default_text = "standard output"},
    {"similarity-cutoff", FLAG_INTO(options.similarity_cutoff), .common = true,
     .help = "List the functions that are less similar than N millionths"},
    {"value-cutoff", FLAG_INTO(options.value_cutoff), .common = true,
     .help = "List the functions that have a count of N or more in TEST", .default_text = "none"},
    {"function", FLAG_INTO(options.name_part), .value_name = "TEXT", .common = true,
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

static struct error *run(struct invocation *invocation)
{
    struct overlap_settings *settings = invocation->settings;
    TRY(check_profile_kind(settings->kind));
    if (invocation->arguments.count != 2)
        return error_new(ERROR_USAGE,
                         "overlap takes two profiles, as in 'csprof overlap old.prof new.prof'");
    settings->options.base_path = invocation->arguments.items[0];
    settings->options.test_path = invocation->arguments.items[1];
    settings->options.summary_by_context = !settings->contextless_summary;
    return compare_profiles(&settings->options, &invocation->warnings);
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
