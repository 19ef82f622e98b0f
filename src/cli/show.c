#include "view/show.h"
#include "cli/read_flags.h"
#include "jobs/overwrite.h"

#include <unistd.h>

struct show_settings {
    struct show_options options;
    struct read_options read;
    const char *output;
    enum profile_kind kind;
    bool json, all_functions, contextless_summary;
};
#define FLAG_SETTINGS struct show_settings

static const struct show_settings defaults = {.output = "-", .contextless_summary = true};

static const struct choice formats[] = {
    {"text", SHOW_TEXT, "An indented dump"},
    {"json", SHOW_JSON, "The same as JSON"},
    {"pprof", SHOW_PPROF, "For pprof, and viewers that read its files"},
    {"folded", SHOW_FOLDED, "Folded stacks, for flame graphs"},
    {0},
};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(output), .value_name = "FILE", .common = true,
     .help = "Where to write", .default_text = "standard output"},
    {"function", FLAG_INTO(options.function), .value_name = "NAME", .common = true,
     .help = "Show only the top-level profile of exactly this name"},
    {"demangle", FLAG_INTO(options.demangle), .common = true,
     .help = "Print readable C++ and Rust names"},
    {"hot-func-list", FLAG_INTO(options.hot_functions), .common = true,
     .help = "End with a table of the hot functions"},
    {"topn", FLAG_INTO(options.hot_limit), .common = true,
     .help = "End with a table of the N hottest functions", .default_text = "no table"},
    {"detailed-summary", FLAG_INTO(options.summary), .common = true,
     .help = "Add the distribution of the counts"},
    {"show-format", FLAG_CHOICE_INTO(options.format, formats), .value_name = "FORMAT",
     .common = true, .help = "What to write"},
    {"json", FLAG_INTO(json), .help = "The same as --show-format=json"},
    {"all-functions", FLAG_INTO(all_functions),
     .help = "Show all profiles, even if --function is given"},
    {"show-prof-sym-list", FLAG_INTO(options.symbols), .help = "Add the symbol list"},
    {"show-sec-info-only", FLAG_INTO(options.sections_only),
     .help = "Show only the section table of an ext-binary file"},
    {"profile-summary-contextless", FLAG_INTO(contextless_summary),
     .help = "Merge flat contexts by function, for a summary that the file lacks"},
    READ_FLAGS(read, kind),
    {"memory", FLAG_SETS(kind, KIND_OTHER), .help = "Refused: such profiles need llvm-profdata"},
    UNUSED_SWITCH("binary-ids"),
    UNUSED_SWITCH("counts"),
    UNUSED_SWITCH("covered"),
    UNUSED_VALUE("debug-info"),
    UNUSED_VALUE("detailed-summary-cutoffs"),
    UNUSED_SWITCH("ic-targets"),
    UNUSED_SWITCH("list-below-cutoff"),
    UNUSED_VALUE("max-debug-info-correlation-warnings"),
    UNUSED_SWITCH("memop-sizes"),
    UNUSED_SWITCH("profile-version"),
    UNUSED_VALUE("profiled-binary"),
    UNUSED_SWITCH("show-vtables"),
    UNUSED_SWITCH("showcs"),
    UNUSED_SWITCH("temporal-profile-traces"),
    UNUSED_SWITCH("text"),
    UNUSED_VALUE("value-cutoff"),
    UNUSED_VALUE("profile-summary-cutoff-hot"),
    UNUSED_VALUE("profile-summary-cutoff-cold"),
    UNUSED_VALUE("profile-summary-hot-count"),
    UNUSED_VALUE("profile-summary-cold-count"),
    UNUSED_SWITCH("generate-merged-base-profiles"),
    UNUSED_SWITCH("extbinary-write-vtable-type-prof"),
    {0},
};

static struct error *print(const struct show_settings *settings, const char *path,
                           struct warnings *warnings)
{
    TRY(show_check_options(&settings->options));
    TRY(check_not_overwritten(path, settings->output));
    struct file_facts facts = {0};
    struct read_options read = settings->read;
    read.facts = &facts;
    struct profile *profile;
    TRY(profile_read(path, &read, &profile));
    struct output out;
    struct error *error = output_open(&out, settings->output);
    if (!error)
        error = output_close(
            &out, show_profile(path, profile, &facts, &settings->options, warnings, &out));
    profile_destroy(profile);
    return error;
}

static struct error *run(struct invocation *invocation)
{
    struct show_settings *settings = invocation->settings;
    TRY(check_profile_kind(settings->kind));
    if (invocation->arguments.count != 1)
        return error_new(ERROR_USAGE, "show takes one profile, as in 'csprof show app.prof'");
    if (settings->json)
        settings->options.format = SHOW_JSON;
    if (settings->options.format == SHOW_PPROF && !strcmp(settings->output, "-") &&
        isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE, "pprof's format is not text; name a file with -o");
    if (settings->all_functions && settings->options.function)
        warnings_add(&invocation->warnings, "--function is ignored, as --all-functions was given");
    if (settings->all_functions || (settings->options.function && !*settings->options.function))
        settings->options.function = NULL;
    settings->options.summary_by_context = !settings->contextless_summary;
    return print(settings, invocation->arguments.items[0], &invocation->warnings);
}

const struct command show_command = {
    .name = "show",
    .summary = "Print a profile, or export it for a viewer",
    .usage = "[FLAGS] PROFILE",
    .description = "The profile may have any format; - is standard input.",
    .example = "csprof show --demangle --topn=10 app.prof\n"
               "csprof show --show-format=pprof app.prof -o app.pb.gz",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
