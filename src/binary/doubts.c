// What decoding found that may make a profile incomplete. Threads only set flags; the warnings are
// written afterwards, one for each cause, so that they do not depend on who found what first.
#include "binary/internal.h"

void tally_warn(const struct binary *binary, const struct tally *tally, const char *what,
                const char *consequence)
{
    if (tally->count)
        warnings_add(binary->options.warnings, "%s: %s: %zu, such as %s; %s", binary->elf.path,
                     what, tally->count, tally->example, consequence);
}

static void report_unknown_instructions(const struct binary *binary)
{
    struct tally tally = {0};
    for (size_t i = 0; i < binary->symbols.count; i++)
        if (binary->symbols.items[i].has_unknown_instruction)
            tally_add(&tally, binary->symbols.items[i].name);
    tally_warn(binary, &tally, "functions with instructions that cannot be decoded",
               "their counts may be wrong. Build the binary that you record without APX "
               "(-mno-apxf)");
}

static void report_nameless_frames(const struct binary *binary)
{
    struct tally tally = {0};
    for (size_t i = 0; i < binary->ranges.count; i++)
        if (binary->ranges.items[i].has_nameless_frame)
            tally_add(&tally, binary->ranges.items[i].range.function->name->text);
    tally_warn(binary, &tally, "functions with an inlined call that has no name",
               "its code counts at the place of the call. Check that the debug information is "
               "whole, or build with -gdwarf64 if it is over 4 GiB");
}

static void report_missing_descriptors(const struct binary *binary)
{
    struct tally tally = {0};
    for (size_t i = 0; i < binary->function_states.count; i++) {
        size_t count = binary->function_states.items[i].probes_without_descriptor;
        if (count) {
            tally_add(&tally, binary->functions.items[i].name->text);
            tally.count += count - 1;
        }
    }
    tally_warn(binary, &tally, "probes of functions that have no descriptor",
               "they get no counts. Build every file with -fpseudo-probe-for-profiling and "
               "without partial inlining");
}

void binary_report_doubts(const struct binary *binary)
{
    report_unknown_instructions(binary);
    report_nameless_frames(binary);
    report_missing_descriptors(binary);
}
