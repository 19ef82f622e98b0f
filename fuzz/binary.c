// Opens a binary and decodes all of it.
#include "fuzz.h"

#include "view/disassembly.h"

static void find_source(struct binary *binary, uint64_t address)
{
    const struct source_span *span;
    error_free(binary_source_at(binary, address, &span));
    struct buffer path = {0};
    uint32_t line;
    if (span)
        error_free(binary_scope_declaration(span->scope, &path, &line));
    buffer_deinit(&path);
}

static void decode_function(struct binary *binary, const struct function *function)
{
    struct probes probes;
    error_free(binary_probes(binary, function, &probes));
    for (uint32_t i = 0; i < function->range_count; i++) {
        const struct function_range *range = function->ranges[i];
        const struct name *callee;
        uint64_t address;
        find_source(binary, range->end - 1);
        error_free(binary_callee_name(binary, range->start, &callee));
        binary_frame_link(binary, range->start + (range->end - range->start) / 2);
        binary_near_unknown_instruction(binary, range->start);
        if (binary_instruction_before(binary, range->end, &address))
            binary_direct_target(binary, address, &address);
        binary_vtable_at(binary, binary_instruction_from(binary, range->end));
    }
}

static void decode_everything(struct binary *binary)
{
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++)
        decode_function(binary, &functions[i]);
    binary_frame_pointer_use(binary);
    binary_warn_of_doubts(binary);
    error_free(binary_check_usable(binary));

    struct output out;
    struct listing_options options = {.probes = true, .source_locations = true};
    if (output_open(&out, "/dev/null"))
        abort();
    error_free(output_close(&out, binary_write_listing(binary, &options, &out)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct warnings warnings = WARNINGS_INIT;
    const char *path = fuzz_file(data, size);
    // As its own package, a file also reaches the readers of split DWARF.
    struct binary_options options = {.package_path = path, .threads = 1, .warnings = &warnings};
    struct binary *binary;
    struct error *error = binary_open(path, &options, &binary);
    if (!error) {
        decode_everything(binary);
        binary_close(binary);
    }
    error_free(error);
    warnings_deinit(&warnings);
    return 0;
}
