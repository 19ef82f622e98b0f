#include "jobs/merge/merge.h"
#include "cli/read_flags.h"
#include "cli/threshold_flags.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

struct merge_settings {
    struct merge_options options;
    enum profile_kind kind;
    struct string_list weighted_inputs;
    const char *input_list, *supplement;
    bool list_only, contextless_summary;
};
#define FLAG_SETTINGS struct merge_settings

static const struct merge_settings defaults = {.options = {.output = "-",
                                                           .thresholds = THRESHOLD_DEFAULTS,
                                                           .cold_depth = 1,
                                                           .keep_attributes = true},
                                               .contextless_summary = true};

static const struct choice layouts[] = {
    {"nest", LAYOUT_NEST, "Flat contexts become inlinees of their callers"},
    {"cs", LAYOUT_CONTEXTS, "Inlinees become flat contexts: the inverse of nest"},
    {"flat", LAYOUT_FLAT, "One profile for each function; the contexts are lost"},
    {0},
};

static const struct choice failure_modes[] = {
    {"any", FAIL_IF_ANY, "Fail"},
    {"all", FAIL_IF_ALL, "Warn and go on, but fail if no input can be read"},
    {"warn", FAIL_NEVER, "Warn and go on"},
    {0},
};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(options.output), .value_name = "FILE", .common = true,
     .help = "Where to write", .default_text = "standard output"},
    {"extbinary", FLAG_SETS(options.write.format, FORMAT_EXTBINARY), .common = true,
     .help = "Write LLVM's ext-binary format"},
    {"text", FLAG_SETS(options.write.format, FORMAT_TEXT), .common = true,
     .help = "Write LLVM's text format"},
    {"gcc", FLAG_SETS(options.write.format, FORMAT_GCC), .common = true,
     .help = "Write GCC's format, for -fauto-profile"},
    {"weighted-input", FLAG_INTO(weighted_inputs), .value_name = "WEIGHT,FILE", .common = true,
     .help = "An input whose counts are multiplied; may be repeated"},
    {"input-files", "f", FLAG_INTO(input_list), .value_name = "FILE", .common = true,
     .help = "A list of inputs, with FILE or WEIGHT,FILE on each line"},
    {"match", FLAG_INTO(options.match_path), .value_name = "BINARY", .common = true,
     .help = "Rename functions to that binary's, where only a hash or suffix differs"},
    {"convert-sample-profile-layout", FLAG_CHOICE_INTO(options.layout, layouts),
     .value_name = "LAYOUT", .common = true, .help = "Change the layout"},
    {"function", FLAG_INTO(options.keep_pattern), .value_name = "REGEX", .common = true,
     .help = "Keep only the profiles whose name or context matches"},
    {"no-function", FLAG_INTO(options.drop_pattern), .value_name = "REGEX", .common = true,
     .help = "Drop the profiles whose name or context matches"},
    THREADS_FLAG(options.threads),
    {"num-threads", FLAG_THREADS_INTO(options.threads), .help = "The same as --threads"},
    {"failure-mode", FLAG_CHOICE_INTO(options.failure_mode, failure_modes), .value_name = "MODE",
     .help = "What to do if an input cannot be read"},
    {"dump-input-file-list", FLAG_INTO(list_only),
     .help = "Print the inputs with their weights, and merge nothing"},
    {"remapping-file", "r", FLAG_INTO(options.renaming_path), .value_name = "FILE",
     .help = "Rename functions, with OLD NEW on each line"},
    {"preserve-context-attributes", FLAG_INTO(options.keep_attributes),
     .help = "Keep the marks of what was and should be inlined"},
    {"generate-merged-base-profiles", FLAG_INTO(options.merged_bases),
     .help = "When nesting, also count each inlinee in its function's top-level profile"},
    {"sample-merge-cold-context", FLAG_INTO(options.merge_cold),
     .help = "Merge cold flat contexts by their innermost frames"},
    {"sample-frame-depth-for-cold-context", FLAG_INTO(options.cold_depth),
     .help = "Frames that merged cold contexts keep"},
    {"sample-trim-cold-context", FLAG_INTO(options.trim_cold),
     .help = "Drop cold flat contexts, or cold top-level profiles"},
    THRESHOLD_FLAGS(options.thresholds),
    {"profile-summary-contextless", FLAG_INTO(contextless_summary),
     .help = "Merge flat contexts by function for the summary"},
    {"output-size-limit", FLAG_INTO(options.size_limit), .value_name = "BYTES",
     .help = "Drop the coldest profiles until the output fits", .default_text = "no limit"},
    {"binary", FLAG_SETS(options.write.format, FORMAT_BINARY),
     .help = "Write LLVM's older binary format"},
    {"gcov-version", FLAG_INTO(options.write.gcov_version),
     .help = "The version of GCC's format: 1, 2 or 3",
     .default_text = "the first GCC input's, or 2"},
    {"compress-all-sections", FLAG_INTO(options.write.compress), .help = "Compress ext-binary"},
    {"use-md5", FLAG_INTO(options.write.use_md5), .help = "Write hashes for names in ext-binary"},
    {"gen-partial-profile", FLAG_INTO(options.partial),
     .help = "Mark ext-binary as partial: what has no samples need not be cold"},
    {"split-layout", FLAG_INTO(options.write.split_layout),
     .help = "Set apart the profiles that have no inlinees"},
    {"extbinary-write-vtable-type-prof", FLAG_INTO(options.write.vtables),
     .help = "Keep vtable counts in ext-binary"},
    {"prof-sym-list", FLAG_INTO(options.symbols_path), .value_name = "FILE",
     .help = "Add the name on each line to the symbol list"},
    {"drop-profile-symbol-list", FLAG_INTO(options.drop_symbols),
     .help = "Ignore the inputs' symbol lists"},
    READ_FLAGS(options.read, kind),
    UNUSED_VALUE("binary-file"),
    UNUSED_VALUE("correlate"),
    UNUSED_VALUE("debug-file-directory"),
    UNUSED_VALUE("debug-info"),
    UNUSED_SWITCH("debuginfod"),
    UNUSED_VALUE("instr-prof-cold-threshold"),
    UNUSED_SWITCH("keep-vtable-symbols"),
    UNUSED_VALUE("max-debug-info-correlation-warnings"),
    UNUSED_SWITCH("memprof-full-schema"),
    UNUSED_SWITCH("memprof-random-hotness"),
    UNUSED_VALUE("memprof-random-hotness-seed"),
    UNUSED_VALUE("memprof-version"),
    UNUSED_VALUE("profiled-binary"),
    UNUSED_SWITCH("sparse"),
    UNUSED_VALUE("suppl-min-size-threshold"),
    {"supplement-instr-with-sample", FLAG_INTO(supplement), .value_name = "FILE",
     .help = "Refused: it makes an instrumentation profile, which needs llvm-profdata"},
    UNUSED_VALUE("temporal-profile-max-trace-length"),
    UNUSED_VALUE("temporal-profile-trace-reservoir-size"),
    UNUSED_SWITCH("write-prev-version"),
    UNUSED_VALUE("zero-counter-threshold"),
    {0},
};

static struct error *list_inputs(const struct merge_settings *settings,
                                 const struct string_list *paths, struct merge_inputs *inputs)
{
    for (size_t i = 0; i < paths->count; i++)
        TRY(merge_inputs_add(inputs, paths->items[i]));
    for (size_t i = 0; i < settings->weighted_inputs.count; i++)
        TRY(merge_inputs_add_weighted(inputs, settings->weighted_inputs.items[i]));
    if (settings->input_list && *settings->input_list)
        TRY(merge_inputs_add_listed(inputs, settings->input_list));
    if (!inputs->count)
        return error_new(ERROR_USAGE, "there is no input file; name some, as in "
                                      "'csprof merge a.prof b.prof -o all.prof'");
    return NULL;
}

static struct error *print_inputs(const struct merge_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        printf("%" PRIu64 ",%s\n", inputs->items[i].weight, inputs->items[i].path);
    return NULL;
}

// One input's memory serves the next. Returning it to the kernel in between took a third of the
// time.
static void keep_freed_memory(void)
{
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
}

static struct error *merge(struct merge_settings *settings, const struct merge_inputs *inputs,
                           struct warnings *warnings)
{
    if (settings->options.write.format != FORMAT_TEXT && !strcmp(settings->options.output, "-") &&
        isatty(STDOUT_FILENO))
        return error_new(ERROR_USAGE, "the output is not text; name a file with -o, or add --text");
    settings->options.write.summary_by_context = !settings->contextless_summary;
    keep_freed_memory();
    struct buffer account = {0};
    settings->options.match_account = &account;
    struct error *error = merge_profiles(inputs, &settings->options, warnings);
    settings->options.match_account = NULL;
    if (!error)
        print_buffer(stderr, &account);
    buffer_deinit(&account);
    return error;
}

static struct error *run(struct invocation *invocation)
{
    struct merge_settings *settings = invocation->settings;
    TRY(check_profile_kind(settings->supplement && *settings->supplement ? KIND_OTHER
                                                                         : settings->kind));
    struct merge_inputs inputs = {0};
    struct error *error = list_inputs(settings, &invocation->arguments, &inputs);
    if (!error)
        error = settings->list_only ? print_inputs(&inputs)
                                    : merge(settings, &inputs, &invocation->warnings);
    merge_inputs_deinit(&inputs);
    return error;
}

const struct command merge_command = {
    .name = "merge",
    .summary = "Add profiles up, or convert one to another format or layout",
    .usage = "[FLAGS] PROFILE... -o FILE",
    .description = "Each input may have any format. A directory stands for all the files in and "
                   "below it, and - for standard input.",
    .example = "csprof merge monday.prof --weighted-input=3,tuesday.prof -o app.prof\n"
               "csprof merge old.prof --match=app -o app.prof\n"
               "csprof merge --text --convert-sample-profile-layout=cs app.prof",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
