#include "view/overlap.h"
#include "cli/read_flags.h"
#include "cli/threshold_flags.h"
#include "cli/unused_flags.h"

static struct overlap_options options = {
    .output = "-", .thresholds = THRESHOLD_DEFAULTS, .value_cutoff = UINT64_MAX};
static enum profile_kind kind;
static bool contextless_summary = true;

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(&options.output), .value_name = "FILE", .common = true,
     .help = "Where to write (default: standard output)"},
    {"similarity-cutoff", FLAG_INTO(&options.similarity_cutoff), .common = true,
     .help = "List the functions that are less similar than N millionths"},
    {"value-cutoff", FLAG_INTO(&options.value_cutoff), .common = true,
     .help = "List the functions that have a count of N or more in TEST"},
    {"function", FLAG_INTO(&options.name_part), .value_name = "TEXT", .common = true,
     .help = "List the functions whose name or context contains this"},
    THRESHOLD_FLAGS(&options.thresholds),
    {"profile-summary-contextless", FLAG_INTO(&contextless_summary),
     .help = "Merge flat contexts by function, for a summary that a file lacks (default on)"},
    READ_FLAGS(&options.read, &kind),
    UNUSED_SWITCH("cs"),
    UNUSED_SWITCH("generate-merged-base-profiles"),
    UNUSED_SWITCH("extbinary-write-vtable-type-prof"),
    {0},
};

static struct error *run(struct invocation *invocation)
{
    TRY(check_profile_kind(kind));
    if (invocation->arguments.count != 2)
        return error_new(ERROR_USAGE,
                         "overlap takes two profiles, as in 'csprof overlap old.prof new.prof'");
    options.base_path = invocation->arguments.items[0];
    options.test_path = invocation->arguments.items[1];
    options.summary_by_context = !contextless_summary;
    return compare_profiles(&options, &invocation->warnings);
}

const struct command overlap_command = {
    .name = "overlap",
    .summary = "Measure how alike two profiles are",
    .usage = "[FLAGS] BASE TEST",
    .description = "Similarity compares the shapes of the profiles, whatever their numbers of "
                   "samples. Sample overlap compares the counts themselves.",
    .example = "csprof overlap --similarity-cutoff=800000 last-week.prof today.prof",
    .flags = flags,
    .run = run,
};
