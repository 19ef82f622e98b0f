// The command lines of AutoFDO's create_gcov and create_llvm_prof, which fill in gen's options.
#include "cli/drop_in.h"
#include "cli/gen_request.h"
#include "format/gcc.h"

#include "base/parallel.h"

#include <inttypes.h>

struct autofdo_settings {
    const char *binary, *recording, *output;
    int profiler;
    enum profile_format format;
    uint64_t gcov_version;
    bool list_symbols;
};
#define FLAG_SETTINGS struct autofdo_settings

static const struct autofdo_settings gcov_defaults = {
    .recording = "perf.data", .output = "fbdata.afdo", .format = FORMAT_GCC};
static const struct autofdo_settings llvm_defaults = {.recording = "perf.data",
                                                      .format = FORMAT_TEXT};

static const struct choice profilers[] = {{"perf", 0, "Linux perf"}, {0}};

static const struct choice llvm_formats[] = {
    {"text", FORMAT_TEXT, "LLVM's text format"},
    {"binary", FORMAT_BINARY, "LLVM's older binary format"},
    {"extbinary", FORMAT_EXTBINARY, "LLVM's extensible binary format"},
    {0},
};

#define KIND_HELP "No effect: the recording shows whether it has branch samples"

// clang-format off
#define SHARED_FLAGS                                                                               \
    {"binary", FLAG_INTO(binary), .value_name = "FILE", .common = true,                            \
     .help = "The executable or library that ran"},                                                \
    {"profile", FLAG_INTO(recording), .value_name = "FILE", .common = true,                        \
     .help = "The recording"},                                                                     \
    {"profiler", FLAG_CHOICE_INTO(profiler, profilers), .help = "What made the recording"},        \
    {"use_lbr", "use-lbr", FLAG_IGNORED(FLAG_BOOL), .help = KIND_HELP},                            \
    {"nouse_lbr", FLAG_IGNORED(FLAG_BOOL), .help = KIND_HELP},                                     \
    {"sample_threshold_frac", FLAG_IGNORED(FLAG_DOUBLE),                                           \
     .help = "No effect: every sampled function is kept"},                                         \
    {"logtostderr", "alsologtostderr", FLAG_IGNORED(FLAG_BOOL),                                    \
     .help = "No effect: messages always go to standard error"}
// clang-format on

static const struct flag gcov_flags[] = {
    SHARED_FLAGS,
    {"gcov", FLAG_INTO(output), .value_name = "FILE", .common = true,
     .help = "The profile to write"},
    {"gcov_version", "gcov-version", FLAG_INTO(gcov_version), .common = true,
     .help = "The version of GCC's format: 1, 2 or 3",
     .default_text = "what the binary's GCC reads"},
    {0},
};

static const struct flag llvm_flags[] = {
    SHARED_FLAGS,
    {"out", "gcov", FLAG_INTO(output), .value_name = "FILE", .common = true,
     .help = "The profile to write"},
    {"format", FLAG_CHOICE_INTO(format, llvm_formats), .common = true,
     .help = "The profile's format"},
    {"prof_sym_list", FLAG_INTO(list_symbols),
     .help = "List all the binary's functions in an extbinary profile"},
    {0},
};

static struct error *check_usage(const struct autofdo_settings *settings,
                                 const struct string_list *arguments)
{
    if (!settings->output)
        return error_new(ERROR_USAGE, "no output; name the profile to write with --out=FILE");
    if (arguments->count)
        return error_new(ERROR_USAGE, "unexpected argument '%s'; name the recording with --profile",
                         arguments->items[0]);
    if (!settings->binary)
        return error_new(ERROR_USAGE, "no binary; name the program that ran with --binary=FILE");
    uint64_t version = gcc_version_of(settings->gcov_version);
    if (version > UINT32_MAX)
        return error_new(ERROR_USAGE,
                         "--gcov-version cannot be '%" PRIu64
                         "'; give a whole number from 0 to %" PRIu32,
                         version, UINT32_MAX);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    struct autofdo_settings *settings = invocation->settings;
    TRY(check_usage(settings, &invocation->arguments));
    struct gen_request request = GEN_REQUEST_DEFAULTS;
    request.binaries = (struct string_list){&settings->binary, .count = 1};
    request.options.output = settings->output;
    request.options.write.format = settings->format;
    request.options.write.gcov_version = (unsigned)gcc_version_of(settings->gcov_version);
    request.options.list_symbols = settings->list_symbols;
    request.options.rules.ignore_stacks = true; // Neither tool makes a profile with contexts.
    request.options.threads = usable_cpus();
    struct string_list recordings = {&settings->recording, .count = 1};
    return run_request(&request, recordings, &invocation->warnings);
}

const struct command create_gcov_command = {
    .name = "create_gcov",
    .summary = "Make a profile for GCC, as 'csprof gen --format=gcc' does",
    .usage = "--binary=FILE [--profile=RECORDING] [--gcov=PROFILE]",
    .example = "create_gcov --binary=app --profile=perf.data --gcov=app.afdo",
    COMMAND_FLAGS(gcov_flags, gcov_defaults),
    .is_link = true,
    .run = run,
};

const struct command create_llvm_prof_command = {
    .name = "create_llvm_prof",
    .summary = "Make a profile for Clang, as 'csprof gen --ignore-stack-samples' does",
    .usage = "--binary=FILE [--profile=RECORDING] --out=PROFILE",
    .example = "create_llvm_prof --binary=app --profile=perf.data --out=app.prof",
    COMMAND_FLAGS(llvm_flags, llvm_defaults),
    .is_link = true,
    .run = run,
};
