// The command lines of AutoFDO's create_gcov and create_llvm_prof, which are turned into gen's.
#include "cli/drop_in.h"
#include "cli/flags/flags.h"
#include "format/gcc.h"

#include <inttypes.h>
#include <stdio.h>

static struct {
    const char *binary, *recording, *output;
    int profiler, format;
    uint64_t gcov_version;
    bool list_symbols;
} given = {.recording = "perf.data", .gcov_version = GCC_DEFAULT_VERSION};

static const struct choice profilers[] = {{"perf", 0, "Linux perf"}, {0}};

// A choice's value is its index.
static const struct choice llvm_formats[] = {
    {"text", 0, "LLVM's text format (default)"},
    {"binary", 1, "LLVM's older binary format"},
    {"extbinary", 2, "LLVM's extensible binary format"},
    {0},
};

#define KIND_HELP "No effect: the recording shows whether it has branch samples"

// clang-format off
#define SHARED_FLAGS                                                                               \
    {"binary", FLAG_INTO(&given.binary), .value_name = "FILE", .common = true,                     \
     .help = "The executable or library that ran"},                                                \
    {"profile", FLAG_INTO(&given.recording), .value_name = "FILE", .common = true,                 \
     .help = "The recording (default perf.data)"},                                                 \
    {"profiler", FLAG_CHOICE_INTO(&given.profiler, profilers), .help = "What made the recording"}, \
    {"use_lbr", "use-lbr", FLAG_INTO(&(bool){false}),       .help = KIND_HELP},                    \
    {"nouse_lbr", FLAG_INTO(&(bool){false}),       .help = KIND_HELP},                             \
    {"sample_threshold_frac", FLAG_INTO(&(double){0}),                                             \
     .help = "No effect: every sampled function is kept"},                                         \
    {"logtostderr", "alsologtostderr", FLAG_INTO(&(bool){false}),                                  \
     .help = "No effect: messages always go to standard error"}
// clang-format on

static const struct flag gcov_flags[] = {
    SHARED_FLAGS,
    {"gcov", FLAG_INTO(&given.output), .value_name = "FILE", .common = true,
     .help = "The profile to write (default fbdata.afdo)"},
    {"gcov_version", "gcov-version", FLAG_INTO(&given.gcov_version), .common = true,
     .help = "The version of GCC's format: 1, 2 or 3 (default 2)"},
    {0},
};

static const struct flag llvm_flags[] = {
    SHARED_FLAGS,
    {"out", "gcov", FLAG_INTO(&given.output), .value_name = "FILE", .common = true,
     .help = "The profile to write"},
    {"format", FLAG_CHOICE_INTO(&given.format, llvm_formats), .common = true,
     .help = "The profile's format"},
    {"prof_sym_list", FLAG_INTO(&given.list_symbols),
     .help = "List all the binary's functions in an extbinary profile"},
    {0},
};

// Neither tool makes a profile with contexts.
static struct error *run_gen(struct invocation *invocation, const char *format, const char *extra)
{
    if (invocation->arguments.count)
        return error_new(ERROR_USAGE, "unexpected argument '%s'; name the recording with --profile",
                         invocation->arguments.items[0]);
    if (!given.binary)
        return error_new(ERROR_USAGE, "no binary; name the program that ran with --binary=FILE");
    const char *words[] = {"--binary", given.binary,    "--output", given.output,
                           "--format", format,          extra,      "--ignore-stack-samples",
                           "--",       given.recording, NULL};
    struct arena arena = {0};
    enum request request;
    struct error *error =
        flags_parse(&gen_command, (char **)words, &arena, &invocation->arguments, &request);
    if (!error)
        error = gen_command.run(invocation);
    flags_release(&gen_command);
    arena_deinit(&arena);
    return error;
}

static struct error *run_create_gcov(struct invocation *invocation)
{
    if (!given.output)
        given.output = "fbdata.afdo";
    char version[48];
    snprintf(version, sizeof version, "--gcov-version=%" PRIu64,
             gcc_version_of(given.gcov_version));
    return run_gen(invocation, "gcc", version);
}

static struct error *run_create_llvm_prof(struct invocation *invocation)
{
    if (!given.output)
        return error_new(ERROR_USAGE, "no output; name the profile to write with --out=FILE");
    return run_gen(invocation, llvm_formats[given.format].name,
                   given.list_symbols ? "--populate-profile-symbol-list=1"
                                      : "--populate-profile-symbol-list=0");
}

const struct command create_gcov_command = {
    .name = "create_gcov",
    .summary = "Make a profile for GCC, as 'csprof gen --format=gcc' does",
    .usage = "--binary=FILE [--profile=RECORDING] [--gcov=PROFILE]",
    .example = "create_gcov --binary=app --profile=perf.data --gcov=app.afdo",
    .flags = gcov_flags,
    .is_link = true,
    .run = run_create_gcov,
};

const struct command create_llvm_prof_command = {
    .name = "create_llvm_prof",
    .summary = "Make a profile for Clang, as 'csprof gen --ignore-stack-samples' does",
    .usage = "--binary=FILE [--profile=RECORDING] --out=PROFILE",
    .example = "create_llvm_prof --binary=app --profile=perf.data --out=app.prof",
    .flags = llvm_flags,
    .is_link = true,
    .run = run_create_llvm_prof,
};
