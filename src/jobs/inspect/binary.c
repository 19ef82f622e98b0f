#include "binary/binary.h"
#include "base/file_kind.h"
#include "elf/elf_file.h"
#include "jobs/inspect/kinds.h"

// Leaves often go without one whatever the flags, so they decide only if nothing else can.
static bool keeps_frame_pointers(struct binary *binary)
{
    struct frame_pointer_use use = binary_frame_pointer_use(binary);
    struct frame_pointer_share share = use.callers.judged ? use.callers : use.leaves;
    return share.with_frame_pointer > share.judged / 2;
}

static struct error *judge(struct inspection *out)
{
    const struct binary_facts *facts = &out->binary;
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
    facts->has_frame_pointers = keeps_frame_pointers(binary);
    binary_functions(binary, &facts->functions);
    error = info->is_plain_object ? error_wrong_file(elf->path, FILE_ELF_OBJECT, WANTED_BINARY)
                                  : binary_check_usable(binary);
    binary_close(binary);
    return error ? inspection_refuse_for(out, error) : judge(out);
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
