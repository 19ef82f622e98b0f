#include "api/inspect_kinds.h"
#include "binary/binary.h"
#include "binary/elf_file.h"

// No file says whether it was built with frame pointers, so some of its functions are looked at.
enum { FUNCTIONS_LOOKED_AT = 1000 };

// The bytes from `address` to the end of its section.
static struct bytes code_at(const struct elf_file *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        const struct elf_section *section = &elf->sections.items[i];
        if (elf_is_code(section) && address - section->header.sh_addr < section->stored.size)
            return bytes_from(section->stored, address - section->header.sh_addr);
    }
    return (struct bytes){0};
}

// mov %rsp, %rbp    or    add x29, sp, #N
static bool sets_frame_pointer(const struct elf_file *elf, struct bytes code, uint64_t offset)
{
    struct cursor c = cursor_at(code, offset);
    if (elf->header.e_machine == EM_X86_64)
        return cursor_uint(&c, 3) == 0xe58948;
    return (cursor_u32(&c) & 0xffc003ff) == 0x910003fd;
}

// 1 if the range sets up a frame before its first call, -1 if it does not, and 0 without a call.
static int frame_vote(struct binary *binary, const struct elf_file *elf,
                      const struct function_range *range)
{
    struct bytes code = code_at(elf, range->start);
    bool framed = false;
    for (uint64_t at = binary_instruction_from(binary, range->start);
         at < MIN(range->end, binary_info(binary)->code_end);
         at = binary_instruction_from(binary, at + 1)) {
        if (binary_instruction(binary, at).kind == INSTRUCTION_CALL)
            return framed ? 1 : -1;
        framed |= sets_frame_pointer(elf, code, at - range->start);
    }
    return framed;
}

static bool keeps_frame_pointers(struct binary *binary, const struct elf_file *elf)
{
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    int votes = 0;
    for (size_t i = 0; i < count; i += count / FUNCTIONS_LOOKED_AT + 1) {
        for (uint32_t j = 0; j < functions[i].range_count; j++) {
            const struct function_range *range = functions[i].ranges[j];
            if (range->is_entry && range->start != elf->header.e_entry) // _start has no caller.
                votes += frame_vote(binary, elf, range);
        }
    }
    return votes > 0;
}

static struct error *judge(struct inspection *out)
{
    const struct binary_facts *facts = &out->binary;
    if (!facts->functions)
        return inspection_refuse(out, "it has neither debug information nor probes with symbols; "
                                      "build it with -g, or install its debug file");
    if (!facts->has_debug_info)
        TRY(inspection_advise(out, "it has no debug information, so the sizes of inlined functions "
                                   "are unknown; build it with -g"));
    if (!facts->has_frame_pointers)
        TRY(inspection_advise(out, "it has no frame pointers, so `perf record -g` finds wrong "
                                   "callers; build it with -fno-omit-frame-pointer "
                                   "-mno-omit-leaf-frame-pointer"));
    if (!facts->has_probes)
        TRY(inspection_advise(out, "it has no pseudo probes, so its profile goes by source lines; "
                                   "Clang adds them with -fpseudo-probe-for-profiling"));
    if (!facts->build_id.size)
        TRY(inspection_advise(out, "it has no build id, so a recording of another build would go "
                                   "unnoticed; link it with -Wl,--build-id"));
    return NULL;
}

static struct error *examine(const struct elf_file *elf, const struct inspect_options *options,
                             struct inspection *out)
{
    struct binary_facts *facts = &out->binary;
    facts->architecture = "other";
    if (elf->header.e_machine == EM_X86_64 || elf->header.e_machine == EM_AARCH64)
        facts->architecture = elf->header.e_machine == EM_X86_64 ? "x86-64" : "AArch64";
    facts->build_id = (struct bytes){
        arena_copy(&out->arena, elf->build_id.data, elf->build_id.size, 1), elf->build_id.size};
    TRY_ALLOC(facts->build_id.data);
    facts->has_probes = elf_find_section(elf, ".pseudo_probe") != NULL;

    struct binary *binary;
    struct binary_options opening = {.threads = options->threads, .warnings = options->warnings};
    struct error *error = binary_open(elf->path, &opening, &binary);
    if (error)
        return inspection_refuse_for(out, error);
    const struct binary_info *info = binary_info(binary);
    facts->has_probes = info->has_probes;
    facts->has_debug_info = info->has_debug_info;
    facts->flow_sensitive = info->flow_sensitive;
    facts->has_frame_pointers = keeps_frame_pointers(binary, elf);
    binary_functions(binary, &facts->functions);
    binary_close(binary);
    return judge(out);
}

struct error *inspect_binary(const char *path, const struct inspect_options *options,
                             struct inspection *out)
{
    struct elf_file elf;
    TRY(elf_open(&elf, path));
    struct error *error = examine(&elf, options, out);
    elf_close(&elf);
    return error;
}
