#include "api/gen.h"
#include "cli/command.h"
#include "cli/gen_summary.h"

#include <inttypes.h>
#include <stdio.h>

static struct gen_options options = GEN_DEFAULTS;

// The flags that are not simply a field of the options.
static struct {
    struct string_list binaries, perf_data, perf_scripts;
    const char *unsymbolized, *profile;
    bool skip_symbolization, use_offset, use_symbols;
    bool show_density, show_mappings, detailed, time, ignored;
} given = {.use_offset = true, .use_symbols = true};

static const struct choice formats[] = {
    {"extbinary", FORMAT_EXTBINARY, "LLVM's extensible binary format"},
    {"text", FORMAT_TEXT, "LLVM's text format"},
    {"binary", FORMAT_BINARY, "LLVM's older binary format, without probes"},
    {"gcc", FORMAT_GCC, "for gcc -fauto-profile"},
    {0},
};

static const struct flag flags[] = {
    {"binary", FLAG_INTO(&given.binaries), .value_name = "FILE", .common = true,
     .help = "The executable or library that ran; repeat it for several"},
    {"output", "o", FLAG_INTO(&options.output), .value_name = "FILE", .common = true,
     .help = "The profile to write; - is standard output. For several binaries, a directory"},
    {"format", FLAG_CHOICE_INTO(&options.write.format, formats), .common = true,
     .help = "The profile's format (default extbinary)"},
    {"all-binaries", FLAG_INTO(&options.all_binaries), .common = true,
     .help = "Write a profile for each executable and library that has samples"},
    {"precise", FLAG_INTO(&options.precise), .common = true,
     .help = "Make the best profile, even where it differs from llvm-profgen's"},
    {"ignore-stack-samples", FLAG_INTO(&options.rules.ignore_stacks), .common = true,
     .help = "Make a profile without contexts, even from samples with call stacks"},
    THREADS_FLAG(&options.threads),

    {"perfdata", "pd", FLAG_INTO(&given.perf_data), .value_name = "FILE",
     .help = "A recording that must be perf.data"},
    {"perfscript", "ps", FLAG_INTO(&given.perf_scripts), .value_name = "FILE",
     .help = "A recording that must be the text of perf script"},
    {"unsymbolized-profile", "up", FLAG_INTO(&given.unsymbolized), .value_name = "FILE",
     .help = "Start from what --skip-symbolization wrote"},
    {"llvm-sample-profile", FLAG_INTO(&given.profile), .value_name = "FILE",
     .help = "Start from a profile, and only pre-inline, trim and nest it"},
    {"event", FLAG_INTO(&options.trace.event), .value_name = "NAME",
     .help = "The event whose samples to take (default: the one that samples branches)"},
    {"pid", FLAG_INTO(&options.trace.pid), .value_name = "PID,...",
     .help = "Take only the samples of these processes"},
    {"comm", FLAG_INTO(&options.trace.comm), .value_name = "NAME,...",
     .help = "Take only the samples of processes or threads with these names"},
    {"kernel", FLAG_INTO(&options.kernel), .help = "The binary is the Linux kernel"},
    {"debug-binary", FLAG_INTO(&options.binary.debug_path), .value_name = "FILE",
     .help = "The file with the debug information (default: found by build id or debug link)"},
    {"use-dwarf-correlation", FLAG_INTO(&options.binary.ignore_probes),
     .help = "Count by lines even if the binary has probes"},
    {"load-function-from-symbol", FLAG_INTO(&given.use_symbols),
     .help = "With probes, take functions that lack debug information from symbols (default on)"},

    {"skip-symbolization", FLAG_INTO(&given.skip_symbolization),
     .help = "Write the counts of address ranges and branches as text, and stop"},
    {"use-offset", FLAG_INTO(&given.use_offset),
     .help = "That text holds offsets, not addresses (default on)"},
    {"use-first-loadable-segment-as-base", FLAG_INTO(&options.offsets_from_first_segment),
     .help = "Its offsets are from the first segment, not the first executable one"},

    {"compress-recursion", FLAG_INTO(&options.rules.limits.longest_repeat),
     .help = "The longest repeated run of frames to remove; 0 keeps all (default -1, any)"},
    {"csprof-max-context-depth", FLAG_INTO(&options.rules.limits.callers),
     .help = "Callers to keep in a context (default -1, all)"},
    {"csprof-max-unsymbolized-context-depth", FLAG_INTO(&options.rules.address_callers),
     .help = "With probes, calls to keep before inlined frames are added (default -1, all)"},
    {"infer-missing-frames", FLAG_INTO(&options.generate.infer_missing_frames),
     .help = "With probes, put back the frames that tail calls left out (default on)"},
    {"max-search-depth", FLAG_INTO(&options.generate.longest_tail_chain),
     .help = "The longest chain of tail calls to put back (default: any)"},
    {"fill-zero-for-all-funcs", FLAG_INTO(&options.generate.fill_zero_for_all),
     .help = "Without contexts, give functions that never ran a profile of zeros"},
    {"update-total-samples", FLAG_INTO(&options.generate.update_totals),
     .help = "Make each total the sum of its body counts"},

    {"csspgo-preinliner", FLAG_INTO(&options.refine.preinline),
     .help = "Decide which contexts to inline, and merge the others (default on)"},
    {"use-context-cost-for-preinliner", FLAG_INTO(&options.refine.preinliner.use_code_sizes),
     .help = "Measure size in bytes of code, not in lines or probes (default on)"},
    {"csspgo-replay-preinline", FLAG_INTO(&options.refine.preinliner.replay),
     .help = "Inline just what the binary inlined"},
    {"csspgo-preinliner-multiplier-for-previous-inlining",
     FLAG_INTO(&options.refine.preinliner.was_inlined_factor),
     .help = "How much larger a callee may be if the binary inlined it (default 100)"},
    {"sample-profile-hot-inline-threshold", FLAG_INTO(&options.refine.preinliner.hot_size),
     .help = "Scales the size of the hot callees that are inlined (default 1500)"},
    {"sample-profile-cold-inline-threshold", FLAG_INTO(&options.refine.preinliner.cold_size),
     .help = "Inline cold callees below this size (default 0)"},
    {"sample-profile-inline-growth-limit", FLAG_INTO(&options.refine.preinliner.growth_limit),
     .help = "How many times its size a function may grow to (default 12)"},
    {"sample-profile-inline-limit-min", FLAG_INTO(&options.refine.preinliner.min_limit),
     .help = "The size that any function may grow to (default 100)"},
    {"sample-profile-inline-limit-max", FLAG_INTO(&options.refine.preinliner.max_limit),
     .help = "The size that no function may grow past (default 50000)"},
    {"sort-profiled-scc-member", FLAG_INTO(&options.refine.preinliner.sort_cycles),
     .help = "Order the functions of a call cycle by their calls' counts (default on)"},
    {"mark-all-context-preinlined", FLAG_INTO(&options.refine.mark_all_preinlined),
     .help = "Mark every context as one to inline"},

    {"profile-summary-cutoff-hot", FLAG_INTO(&options.refine.thresholds.hot_cutoff),
     .help = "The millionths of all counts that are hot (default 990000)"},
    {"profile-summary-cutoff-cold", FLAG_INTO(&options.refine.thresholds.cold_cutoff),
     .help = "The millionths of all counts that are not cold (default 999999)"},
    {"profile-summary-hot-count", FLAG_INTO(&options.refine.thresholds.hot_count),
     .given = &options.refine.thresholds.has_hot_count, .help = "The smallest hot count"},
    {"profile-summary-cold-count", FLAG_INTO(&options.refine.thresholds.cold_count),
     .given = &options.refine.thresholds.has_cold_count, .help = "The largest cold count"},
    {"csprof-merge-cold-context", FLAG_INTO(&options.refine.merge_cold),
     .given = &options.refine.has_merge_cold,
     .help = "Shorten and merge cold contexts (default: only without the pre-inliner)"},
    {"csprof-max-cold-context-depth", FLAG_INTO(&options.refine.cold_depth),
     .help = "Frames that a merged cold context keeps (default 1)"},
    {"trim-cold-profile", FLAG_INTO(&options.refine.trim_cold), .help = "Drop cold profiles"},
    {"gen-cs-nested-profile", FLAG_INTO(&options.refine.nest),
     .help = "Write contexts as inlinees of their callers (default on)"},
    {"generate-merged-base-profiles", FLAG_INTO(&options.refine.merged_bases),
     .help = "Count each inlinee in its function's own profile too"},

    {"use-md5", FLAG_INTO(&options.write.use_md5), .help = "Write hashes in place of names"},
    {"populate-profile-symbol-list", FLAG_INTO(&options.list_symbols),
     .help = "List all the binary's functions, so that those not sampled count as cold"},
    {"extbinary-write-vtable-type-prof", FLAG_INTO(&options.write.vtables),
     .help = "Keep vtable counts in the extbinary format"},
    {"gcov-version", FLAG_INTO(&options.write.gcov_version),
     .help = "The version of the gcc format: 1, 2 or 3 (default 2)"},

    {"show-density", FLAG_INTO(&given.show_density),
     .help = "Print how many samples hot code has for each line or probe"},
    {"profile-density-threshold", FLAG_INTO(&options.density_threshold),
     .help = "Warn of a density below this (default 50)"},
    {"profile-density-cutoff-hot", FLAG_INTO(&options.refine.density_cutoff),
     .help = "The millionths of all counts that density is measured on (default 990000)"},
    {"show-mmap-events", FLAG_INTO(&given.show_mappings),
     .help = "Print each place where the binary was loaded"},
    {"show-detailed-warning", FLAG_INTO(&given.detailed),
     .help = "Print every doubt about the samples, however rare"},
    {"time", FLAG_INTO(&given.time), .help = "Print how long each phase took"},
    {0},
};

static void print_mapping(const struct mapping *mapping)
{
    printf("Mmap: Binary %s loaded at 0x%" PRIx64 " \n", mapping->path, mapping->start);
}

typedef VEC(struct gen_input) input_list;

static struct error *add_inputs(input_list *inputs, struct string_list paths,
                                enum trace_format format)
{
    for (size_t i = 0; i < paths.count; i++)
        TRY_ALLOC(VEC_PUSH(inputs, (struct gen_input){paths.items[i], format}));
    return NULL;
}

static struct error *gather_inputs(const struct invocation *invocation, input_list *inputs)
{
    TRY(add_inputs(inputs, given.perf_data, TRACE_PERF_DATA));
    TRY(add_inputs(inputs, given.perf_scripts, TRACE_PERF_SCRIPT));
    TRY(add_inputs(inputs, invocation->arguments, TRACE_DETECT));
    if (given.unsymbolized) {
        options.source = SOURCE_UNSYMBOLIZED;
        TRY_ALLOC(VEC_PUSH(inputs, (struct gen_input){.path = given.unsymbolized}));
    }
    if (given.profile) {
        options.source = SOURCE_PROFILE;
        TRY_ALLOC(VEC_PUSH(inputs, (struct gen_input){.path = given.profile}));
    }
    options.inputs = inputs->items;
    options.input_count = inputs->count;
    return NULL;
}

static struct error *complete_options(void)
{
    if (!given.binaries.count && !options.all_binaries)
        return error_new(ERROR_USAGE, "no binary; name the program that ran with --binary=FILE");
    if (!options.input_count)
        return error_new(ERROR_USAGE, "no recording; name a perf.data or perf script file");
    if (!options.output)
        return error_new(ERROR_USAGE, "no output; name the profile to write with -o FILE");
    options.binaries = given.binaries.items;
    options.binary_count = given.binaries.count;
    options.product = given.skip_symbolization ? PRODUCT_UNSYMBOLIZED : PRODUCT_PROFILE;
    options.absolute_addresses = !given.use_offset;
    options.binary.ignore_symbols = !given.use_symbols;
    options.on_mapping = given.show_mappings ? print_mapping : NULL;
    return NULL;
}

static void print_density(const struct gen_report *report)
{
    for (size_t i = 0; i < report->binaries.count; i++)
        if (report->binaries.items[i].profiles)
            printf("Functions with density >= %.1f account for %.2f%% total sample counts.\n",
                   report->binaries.items[i].density, options.refine.density_cutoff / 1e4);
}

static struct error *generate(struct invocation *invocation, input_list *inputs)
{
    TRY(gather_inputs(invocation, inputs));
    TRY(complete_options());
    struct gen_report report = {0};
    struct error *error = gen_run(&options, &invocation->warnings, &report);
    print_warnings(&invocation->warnings);
    print_gen_summary(&report, given.detailed);
    if (given.show_density)
        print_density(&report);
    if (given.time)
        print_gen_phases(&report);
    gen_report_deinit(&report);
    return error;
}

static struct error *run(struct invocation *invocation)
{
    input_list inputs = {0};
    struct error *error = generate(invocation, &inputs);
    VEC_FREE(&inputs);
    return error;
}

const struct command gen_command = {
    .name = "gen",
    .summary = "Make a profile from recordings of a program",
    .usage = "--binary=FILE RECORDING... -o PROFILE",
    .description =
        "A recording is perf.data or the text of perf script; - is standard input. Samples with "
        "call stacks give a profile with calling contexts, and a binary with pseudo probes gives "
        "one by probes. Every flag of llvm-profgen is accepted, and gives the same profile.",
    .example = "csprof gen --binary=app perf.data -o app.prof\n"
               "clang -O2 -fpseudo-probe-for-profiling -fprofile-sample-use=app.prof app.c",
    .flags = flags,
    .run = run,
};
