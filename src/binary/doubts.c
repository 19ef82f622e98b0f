// What decoding found that may make a profile incomplete. Threads only set flags; the warnings are
// written afterwards, one for each cause, so that they do not depend on who found what first.
#include "binary/internal.h"
#include "binary/producer.h"

void findings_warn(const struct binary *binary, const struct findings *findings, const char *what,
                   const char *consequence)
{
    if (findings->count)
        warnings_add(binary->options.warnings, "%s: %s: %zu, such as %s; %s", binary->elf.path,
                     what, findings->count, findings->example, consequence);
}

static void warn_of_unknown_instructions(const struct binary *binary)
{
    struct findings findings = {0};
    for (size_t i = 0; i < binary->symbols.count; i++)
        if (binary->symbols.items[i].has_unknown_instruction)
            findings_add(&findings, binary->symbols.items[i].name);
    findings_warn(binary, &findings, "functions with instructions that cannot be decoded",
                  "their counts may be wrong. Build the binary that you record without APX "
                  "(-mno-apxf)");
}

static void warn_of_nameless_frames(const struct binary *binary)
{
    struct findings findings = {0};
    for (size_t i = 0; i < binary->ranges.count; i++)
        if (binary->ranges.items[i].has_nameless_frame)
            findings_add(&findings, binary->ranges.items[i].range.function->name->text);
    findings_warn(binary, &findings, "functions with an inlined call that has no name",
                  "its code counts at the place of the call. Check that the debug information is "
                  "whole, or build with -gdwarf64 if it is over 4 GiB");
}

// What the compiler makes up, such as thunks and initializers, never has a first line. Nor do GCC's
// lambdas.
static bool should_have_first_line(const struct function_range *range)
{
    static const char *const made_up[] = {"__", "_ZT", "_GLOBAL_", "OUTLINED_FUNCTION_",
                                          "outlined_ir_func"};
    const char *name = range->function->name->text;
    for (size_t i = 0; i < COUNT_OF(made_up); i++)
        if (!strncmp(name, made_up[i], strlen(made_up[i])))
            return false;
    return !strchr(name, '.') && binary_range_compiler(range).family == COMPILER_CLANG;
}

static void warn_of_missing_first_lines(const struct binary *binary)
{
    struct findings findings = {0};
    for (size_t i = 0; !binary->info.has_probes && i < binary->ranges.count; i++) {
        const struct range_state *state = &binary->ranges.items[i];
        if (state->has_only_line_tables && should_have_first_line(&state->range))
            findings_add(&findings, state->range.function->name->text);
    }
    findings_warn(binary, &findings, "sampled functions that have only line tables",
                  "the compiler cannot place their counts. Build with -fdebug-info-for-profiling "
                  "too, which adds their mangled names and first lines");
}

static void warn_of_missing_descriptors(const struct binary *binary)
{
    struct findings findings = {0};
    for (size_t i = 0; i < binary->function_states.count; i++) {
        size_t count = binary->function_states.items[i].probes_without_descriptor;
        if (count) {
            findings_add(&findings, binary->functions.items[i].name->text);
            findings.count += count - 1;
        }
    }
    findings_warn(binary, &findings, "probes of functions that have no descriptor",
                  "they get no counts. Build every file with -fpseudo-probe-for-profiling and "
                  "without partial inlining");
}

// Each unit has initializers of these names, and they are left out of profiles.
static bool is_initializer(const char *name)
{
    return !strncmp(name, "__cxx_global_var_init", strlen("__cxx_global_var_init")) ||
           !strncmp(name, "__tls_init", strlen("__tls_init"));
}

static void warn_of_conflicting_descriptors(const struct binary *binary)
{
    struct findings findings = {0};
    for (size_t i = 0; i < binary->probes.descriptors.count; i++) {
        const struct descriptor_state *state = &binary->probes.descriptors.items[i].value;
        const struct name *name = state->name;
        if (state->has_rival && name && !is_initializer(name->text))
            findings_add(&findings, name->text);
    }
    findings_warn(
        binary, &findings, "probe descriptors that conflict with another of the same name",
        "the first checksum is used, and the compiler ignores the profile for the other "
        "functions. Build with -funique-internal-linkage-names, and give each function one "
        "definition");
}

static void warn_of_folded_functions(const struct binary *binary)
{
    struct findings findings = {0};
    error_free(find_folded_functions(binary, &findings)); // Short of memory, it covers fewer.
    findings_warn(binary, &findings, "sampled functions that the linker folded with identical ones",
                  "one of each set gets the samples of all. Link the binary that you record with "
                  "-Wl,--icf=none");
}

void binary_warn_of_doubts(const struct binary *binary)
{
    warn_of_folded_functions(binary);
    warn_of_unknown_instructions(binary);
    warn_of_nameless_frames(binary);
    warn_of_missing_first_lines(binary);
    warn_of_missing_descriptors(binary);
    warn_of_conflicting_descriptors(binary);
}

struct error *binary_check_usable(const struct binary *binary)
{
    const char *path = binary->elf.path;
    const struct debug_files *debug = &binary->debug;
    bool has_symbols = binary->symbols.count;
    if (binary->functions.count && has_symbols)
        return NULL;
    if (!binary->sections.count)
        return error_new(ERROR_BAD_DATA,
                         "%s: it has no sections of code; if it is a debug file, give it with "
                         "--debug-binary and the executable with --binary",
                         path);
    if (debug->missing_split_units && has_symbols)
        return error_new(ERROR_BAD_DATA,
                         "%s: its functions are described in .dwo files, which are missing; put "
                         "them beside it, or give their package with --dwp",
                         path);
    const char *lack = has_symbols ? "has no debug information for its functions" : "is stripped";
    const char *remedy =
        has_symbols ? "build it with -g, or with -gline-tables-only -fdebug-info-for-profiling"
                    : "use the unstripped binary";
    if (debug->separate.path)
        return error_new(ERROR_BAD_DATA, "%s: it %s, and %s does not make up for that; %s", path,
                         lack, debug->separate.path, remedy);
    if (!debug->searched.count)
        return error_new(ERROR_BAD_DATA,
                         "%s: it %s; %s, or give its debug file with --debug-binary", path, lack,
                         remedy);
    return error_new(ERROR_BAD_DATA,
                     "%s: it %s, and no debug file was found (looked for %.*s); %s, or give its "
                     "debug file with --debug-binary",
                     path, lack, (int)debug->searched.count, debug->searched.items, remedy);
}
