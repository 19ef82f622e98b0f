#include "cli/gen_request.h"
#include "cli/threshold_flags.h"
#include "view/disassembly.h"

struct gen_settings {
    struct gen_request request;
    bool skip_symbolization, use_offset, list_instructions, contextless_summary;
    struct listing_options listing;
    struct string_list listed;
};
#define FLAG_SETTINGS struct gen_settings

static const struct gen_settings defaults = {GEN_REQUEST_DEFAULTS, .use_offset = true,
                                             .contextless_summary = true};

static const struct choice formats[] = {
    {"extbinary", FORMAT_EXTBINARY, "LLVM's extensible binary format"},
    {"text", FORMAT_TEXT, "LLVM's text format"},
    {"binary", FORMAT_BINARY, "LLVM's older binary format, without probes"},
    {"gcc", FORMAT_GCC, "for gcc -fauto-profile"},
    {0},
};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(request.options.output), .value_name = "FILE", .common = true,
     .help = "The profile to write; - is standard output. For several binaries, a directory"},
    {"format", FLAG_CHOICE_INTO(request.options.write.format, formats), .common = true,
     .help = "The profile's format"},
    COUNTING_FLAGS,

    {"unsymbolized-profile", "up", FLAG_INTO(request.unsymbolized), .value_name = "FILE",
     .help = "Start from what --skip-symbolization wrote"},
    {"llvm-sample-profile", FLAG_INTO(request.profile), .value_name = "FILE",
     .help = "Start from a profile, and only pre-inline, trim and nest it"},

    {"profile-isfs", FLAG_INTO(request.options.read.flow_sensitive),
     .help = "That profile is flow-sensitive, which text cannot say itself"},
    {"profile-symbol-list-cutoff", FLAG_INTO(request.options.read.symbol_limit),
     FLAG_GIVEN(request.options.read.has_symbol_limit),
     .help = "Read at most N names of its symbol list"},

    {"skip-symbolization", FLAG_INTO(skip_symbolization),
     .help = "Write the counts of address ranges and branches as text, and stop"},
    {"use-offset", FLAG_INTO(use_offset), .help = "That text holds offsets, not addresses"},
    {"use-first-loadable-segment-as-base", FLAG_INTO(request.options.offsets_from_first_segment),
     .help = "Its offsets are from the first segment, not the first executable one"},

    {"infer-missing-frames", FLAG_INTO(request.options.generate.infer_missing_frames),
     .help = "With probes, put back the frames that tail calls left out"},
    {"max-search-depth", FLAG_INTO(request.options.generate.longest_tail_chain),
     .help = "The longest chain of tail calls to put back", .default_text = "any"},
    {"fill-zero-for-all-funcs", FLAG_INTO(request.options.generate.fill_zero_for_all),
     .help = "Without contexts, give functions that never ran a profile of zeros"},
    {"update-total-samples", FLAG_INTO(request.options.generate.update_totals),
     .help = "Make each total the sum of its body counts"},

    {"csspgo-preinliner", FLAG_INTO(request.options.refine.preinline),
     .help = "Decide which contexts to inline, and merge the others"},
    {"use-context-cost-for-preinliner", FLAG_INTO(request.options.refine.preinliner.use_code_sizes),
     .help = "Measure size in bytes of code, not in lines or probes"},
    {"csspgo-replay-preinline", FLAG_INTO(request.options.refine.preinliner.replay),
     .help = "Inline just what the binary inlined"},
    {"csspgo-preinliner-multiplier-for-previous-inlining",
     FLAG_INTO(request.options.refine.preinliner.was_inlined_factor),
     .help = "How much larger a callee may be if the binary inlined it"},
    {"sample-profile-hot-inline-threshold", FLAG_INTO(request.options.refine.preinliner.hot_size),
     .help = "Scales the size of the hot callees that are inlined"},
    {"sample-profile-cold-inline-threshold", FLAG_INTO(request.options.refine.preinliner.cold_size),
     .help = "Inline cold callees below this size"},
    {"sample-profile-inline-growth-limit",
     FLAG_INTO(request.options.refine.preinliner.growth_limit),
     .help = "How many times its size a function may grow to"},
    {"sample-profile-inline-limit-min", FLAG_INTO(request.options.refine.preinliner.min_limit),
     .help = "The size that any function may grow to"},
    {"sample-profile-inline-limit-max", FLAG_INTO(request.options.refine.preinliner.max_limit),
     .help = "The size that no function may grow past"},
    {"sort-profiled-scc-member", FLAG_INTO(request.options.refine.preinliner.sort_cycles),
     .help = "Order the functions of a call cycle by their calls' counts"},
    {"mark-all-context-preinlined", FLAG_INTO(request.options.refine.mark_all_preinlined),
     .help = "Mark every context as one to inline"},

    THRESHOLD_FLAGS(request.options.refine.thresholds),
    {"profile-summary-contextless", FLAG_INTO(contextless_summary),
     .help = "Merge flat contexts by function for the file's summary"},
    {"csprof-merge-cold-context", FLAG_INTO(request.options.refine.merge_cold),
     FLAG_GIVEN(request.options.refine.has_merge_cold), .help = "Shorten and merge cold contexts",
     .default_text = "only without the pre-inliner"},
    {"csprof-max-cold-context-depth", FLAG_INTO(request.options.refine.cold_depth),
     .help = "Frames that a merged cold context keeps"},
    {"trim-cold-profile", FLAG_INTO(request.options.refine.trim_cold),
     .help = "Drop cold profiles"},
    {"gen-cs-nested-profile", FLAG_INTO(request.options.refine.nest),
     .help = "Write contexts as inlinees of their callers"},
    {"generate-merged-base-profiles", FLAG_INTO(request.options.refine.merged_bases),
     .help = "Count each inlinee in its function's own profile too"},

    {"use-md5", FLAG_INTO(request.options.write.use_md5), .help = "Write hashes in place of names"},
    {"populate-profile-symbol-list", FLAG_INTO(request.options.list_symbols),
     .help = "List all the binary's functions, so that those not sampled count as cold"},
    {"data-access-perftrace", FLAG_INTO(request.options.data_accesses), .value_name = "FILE",
     .help = "Count vtables from this output of perf report -D"},
    {"extbinary-write-vtable-type-prof", FLAG_INTO(request.options.write.vtables),
     .help = "Keep vtable counts in the extbinary format"},
    {"gcov-version", FLAG_INTO(request.options.write.gcov_version),
     .help = "The version of the gcc format: 1, 2 or 3",
     .default_text = "what the binary's GCC reads"},

    {"show-density", FLAG_INTO(request.show_density),
     .help = "Print how many counts hot code has for each line or probe"},
    {"profile-density-threshold", FLAG_INTO(request.options.density_threshold),
     .help = "Warn of a density below this"},
    {"profile-density-cutoff-hot", FLAG_INTO(request.options.refine.density_cutoff),
     .help = "The millionths of all counts that density is measured on"},

    {"show-disassembly-only", FLAG_INTO(list_instructions),
     .help = "Print the binary's instructions, and stop"},
    {"show-pseudo-probe", FLAG_INTO(listing.probes), .help = "Print its probes with them"},
    {"show-source-locations", FLAG_INTO(listing.source_locations),
     .help = "Print their source positions"},
    {"show-canonical-fname", FLAG_INTO(listing.canonical_names),
     .help = "Print names without suffixes such as .llvm.123"},
    {"disassemble-functions", FLAG_INTO(listed), .comma_separated = true, .value_name = "NAME,...",
     .help = "Print only these functions"},
    {0},
};

static struct error *print_instructions(struct gen_settings *settings, struct warnings *warnings)
{
    TRY(request_binaries(&settings->request));
    struct gen_options *options = &settings->request.options;
    options->binary.threads = options->threads;
    options->binary.warnings = warnings;
    settings->listing.functions = settings->listed.items;
    settings->listing.function_count = settings->listed.count;
    struct output out;
    TRY(output_open(&out, "-"));
    struct error *error = NULL;
    for (size_t i = 0; !error && i < options->binary_count; i++)
        error = write_disassembly(options->binaries[i], &options->binary, &settings->listing, &out);
    return output_close(&out, error);
}

static struct error *run(struct invocation *invocation)
{
    struct gen_settings *settings = invocation->settings;
    if (settings->list_instructions)
        return print_instructions(settings, &invocation->warnings);
    settings->request.options.product =
        settings->skip_symbolization ? PRODUCT_UNSYMBOLIZED : PRODUCT_PROFILE;
    settings->request.options.absolute_addresses = !settings->use_offset;
    settings->request.options.write.summary_by_context = !settings->contextless_summary;
    return run_request(&settings->request, invocation->arguments, &invocation->warnings);
}

const struct command gen_command = {
    .name = "gen",
    .summary = "Make a profile from recordings of a program",
    .usage = "--binary=FILE RECORDING... -o PROFILE",
    .description =
        "A recording is perf.data, the text of perf script, or a file from csprof count; - is "
        "standard input. Samples with "
        "call stacks give a profile with calling contexts, and a binary with pseudo probes gives "
        "one by probes. Every flag of llvm-profgen is accepted, and gives the same profile.",
    .example = "csprof gen --precise --binary=app perf.data -o app.prof\n"
               "clang -O2 -fpseudo-probe-for-profiling -fprofile-sample-use=app.prof app.c",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
