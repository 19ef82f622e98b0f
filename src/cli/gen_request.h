// What `gen` and `count` share: the flags that shape counts, and running the job.
#pragma once

#include "cli/command.h"
#include "jobs/gen/gen.h"

// The options, and the flags that are not simply a field of them.
struct gen_request {
    struct gen_options options;
    struct string_list binaries, perf_data, perf_scripts;
    const char *unsymbolized, *profile;
    bool use_symbols, show_mappings, show_density, detailed, time;
};

#define GEN_REQUEST_DEFAULTS {.options = GEN_DEFAULTS, .use_symbols = true}

// Entries of a flag table, for settings with a struct gen_request named `request`.
// clang-format off
#define COUNTING_FLAGS                                                                             \
    {"binary", FLAG_INTO(request.binaries), .value_name = "FILE", .common = true,                  \
     .help = "The executable or library that ran; repeat it for several"},                         \
    {"all-binaries", FLAG_INTO(request.options.all_binaries), .common = true,                      \
     .help = "Write a profile for each executable and library that has samples"},                  \
    {"precise", FLAG_INTO(request.options.precise), .common = true,                                \
     .help = "Make the best profile, even where it differs from llvm-profgen's"},                  \
    {"ignore-stack-samples", FLAG_INTO(request.options.rules.ignore_stacks), .common = true,       \
     .help = "Make a profile without contexts, even from samples with call stacks"},               \
    {"stats", FLAG_INTO(request.options.stats), .value_name = "FILE", .common = true,              \
     .help = "Write what became of every sample as JSON"},                                         \
    THREADS_FLAG(request.options.threads),                                                         \
    {"perfdata", "pd", FLAG_INTO(request.perf_data), .value_name = "FILE",                         \
     .help = "A recording that must be perf.data"},                                                \
    {"perfscript", "ps", FLAG_INTO(request.perf_scripts), .value_name = "FILE",                    \
     .help = "A recording that must be the text of perf script"},                                  \
    {"event", FLAG_INTO(request.options.trace.event), .value_name = "NAME",                        \
     .help = "The event whose samples to take",                                                    \
     .default_text = "the one that samples branches"},                                             \
    {"pid", FLAG_INTO(request.options.trace.pid), .value_name = "PID,...",                         \
     .help = "Take only the samples of these processes"},                                          \
    {"comm", FLAG_INTO(request.options.trace.comm), .value_name = "NAME,...",                      \
     .help = "Take only the samples of processes or threads with these names"},                    \
    {"kernel", FLAG_INTO(request.options.kernel), .help = "The binary is the Linux kernel"},       \
    {"debug-binary", FLAG_INTO(request.options.binary.debug_path), .value_name = "FILE",           \
     .help = "The file with the debug information",                                                \
     .default_text = "found by build id or debug link"},                                           \
    {"dwp", FLAG_INTO(request.options.binary.package_path), .value_name = "FILE",                  \
     .help = "The package of split debug information",                                             \
     .default_text = "BINARY.dwp, or the .dwo files"},                                             \
    {"use-dwarf-correlation", FLAG_INTO(request.options.binary.ignore_probes),                     \
     .help = "Count by lines even if the binary has probes"},                                      \
    {"load-function-from-symbol", FLAG_INTO(request.use_symbols),                                  \
     .help = "With probes, take functions that lack debug information from symbols"},              \
    {"compress-recursion", FLAG_INTO(request.options.rules.limits.longest_repeat),                 \
     .help = "The longest repeated run of frames to remove; 0 keeps all, -1 is any"},              \
    {"csprof-max-context-depth", FLAG_INTO(request.options.rules.limits.callers),                  \
     .help = "Callers to keep in a context; -1 is all"},                                           \
    {"csprof-max-unsymbolized-context-depth", FLAG_INTO(request.options.rules.address_callers),    \
     .help = "With probes, calls to keep before inlined frames are added; -1 is all"},             \
    {"show-mmap-events", FLAG_INTO(request.show_mappings),                                         \
     .help = "Print each place where the binary was loaded"},                                      \
    {"show-detailed-warning", FLAG_INTO(request.detailed),                                         \
     .help = "Print every doubt about the samples, however rare"},                                 \
    {"time", FLAG_INTO(request.time), .help = "Print how long each phase took"}
// clang-format on

// Fills in the options that say which binaries to open, and how.
MUST_CHECK struct error *request_binaries(struct gen_request *request);

MUST_CHECK struct error *run_request(struct gen_request *request, struct string_list recordings,
                                     struct warnings *warnings);
