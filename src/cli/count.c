#include "cli/gen_request.h"

struct count_settings {
    struct gen_request request;
};
#define FLAG_SETTINGS struct count_settings

static const struct count_settings defaults = {GEN_REQUEST_DEFAULTS};

static const struct choice formats[] = {{"gcc", FORMAT_GCC, "for csprof gen --format=gcc"}, {0}};

static const struct flag flags[] = {
    {"output", "o", FLAG_INTO(request.options.output), .value_name = "FILE", .common = true,
     .help = "The counts file to write; - is standard output. For several binaries, a directory"},
    {"format", FLAG_CHOICE_INTO(request.options.write.format, formats), .common = true,
     .help = "Count for a profile of this format", .default_text = "for any of LLVM's"},
    COUNTING_FLAGS,
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct count_settings *settings = invocation->settings;
    settings->request.options.product = PRODUCT_COUNTS;
    return run_request(&settings->request, invocation->arguments, &invocation->warnings);
}

const struct command count_command = {
    .name = "count",
    .summary = "Unwind recordings into a small file of counts, to be joined later",
    .usage = "--binary=FILE INPUT... -o COUNTS",
    .description =
        "An input is a recording or another counts file. However the recordings are split and "
        "joined, csprof gen makes from the counts the very profile that it would from all the "
        "samples at once. Pass it the same counting flags.",
    .example = "csprof count --precise --binary=app monday.data -o monday.counts\n"
               "csprof gen --precise --binary=app monday.counts tuesday.counts -o app.prof",
    COMMAND_FLAGS(flags, defaults),
    .run = run,
};
