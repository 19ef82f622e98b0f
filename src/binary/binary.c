// Opening a binary, as a list of steps, and where it lies in memory.
#include "binary/internal.h"

#include "base/parallel.h"

enum { SMALLEST_PAGE = 4096 };

void *binary_alloc(struct binary *binary, size_t count, size_t item_size)
{
    pthread_mutex_lock(&binary->lock);
    void *items = arena_alloc(&binary->arena, count, item_size);
    pthread_mutex_unlock(&binary->lock);
    return items;
}

const struct name *binary_intern(struct binary *binary, const char *text, size_t length)
{
    pthread_mutex_lock(&binary->lock);
    const struct name *name = names_intern(&binary->names, text, length);
    pthread_mutex_unlock(&binary->lock);
    return name;
}

static bool is_code_segment(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

static struct error *describe(struct binary *binary)
{
    const struct elf_file *elf = &binary->elf;
    struct binary_info *info = &binary->info;
    if (elf->header.e_machine != EM_X86_64 && elf->header.e_machine != EM_AARCH64)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: built for ELF machine %u; only x86-64 and AArch64 are supported",
                         elf->path, elf->header.e_machine);
    info->path = elf->path;
    info->architecture =
        elf->header.e_machine == EM_AARCH64 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86_64;
    info->build_id = elf->build_id;
    info->position_independent = elf->header.e_type != ET_EXEC;
    for (size_t i = elf->segments.count; i--;) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        uint64_t page = segment->p_vaddr / SMALLEST_PAGE * SMALLEST_PAGE;
        if (segment->p_type == PT_LOAD)
            info->first_page = page;
        if (is_code_segment(segment))
            info->first_code_page = page;
    }
    return NULL;
}

static struct error *find_probes(struct binary *binary, const struct elf_file *elf)
{
    struct elf_section *records = elf_find_section(elf, ".pseudo_probe");
    struct elf_section *descriptors = elf_find_section(elf, ".pseudo_probe_desc");
    if (binary->options.ignore_probes || binary->info.has_probes || !records || !descriptors)
        return NULL;
    binary->info.has_probes = true;
    binary->probes.elf = elf;
    TRY(elf_load_section(elf, records, &binary->probes.records_section));
    return elf_load_section(elf, descriptors, &binary->probes.descriptors_section);
}

// The walks over whole sections, which run side by side: two for probes, and one for each unit.
enum { WALK_PROBE_RECORDS, WALK_PROBE_DESCRIPTORS, WALK_FIRST_UNIT };

struct walks {
    struct binary *binary;
    claims *by_unit;
};

static struct error *walk(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct walks *walks = context;
    struct binary *binary = walks->binary;
    if (index >= WALK_FIRST_UNIT)
        return collect_claims(binary, &binary->debug->dwarf.units.items[index - WALK_FIRST_UNIT],
                              &walks->by_unit[index - WALK_FIRST_UNIT]);
    if (!binary->info.has_probes)
        return NULL;
    return index == WALK_PROBE_RECORDS ? index_probe_records(binary)
                                       : index_probe_descriptors(binary);
}

static struct error *index_contents(struct binary *binary)
{
    size_t unit_count = binary->debug->dwarf.units.count;
    struct walks walks = {binary, calloc(unit_count + 1, sizeof *walks.by_unit)};
    TRY_ALLOC(walks.by_unit);
    struct error *error =
        parallel_for(binary->options.threads, WALK_FIRST_UNIT + unit_count, walk, &walks);
    if (!error)
        error = index_functions(binary, walks.by_unit, unit_count);
    for (size_t i = 0; i < unit_count; i++)
        VEC_FREE(&walks.by_unit[i]);
    free(walks.by_unit);
    return error;
}

static struct error *load(struct binary *binary, const char *path)
{
    TRY(elf_open(&binary->elf, path));
    TRY(describe(binary));
    binary->debug = calloc(1, sizeof *binary->debug);
    TRY_ALLOC(binary->debug);
    const struct elf_file *debug_elf = &binary->elf;
    if (binary->options.debug_path) {
        TRY(elf_open(&binary->debug->separate, binary->options.debug_path));
        debug_elf = &binary->debug->separate;
    }
    binary->debug->dwarf.elf = debug_elf;
    TRY(dwarf_file_load(&binary->debug->dwarf, binary->options.threads));
    binary->info.has_debug_info = binary->debug->dwarf.units.count;
    TRY(index_symbols(binary, binary->elf.symbols.size ? &binary->elf : debug_elf));
    TRY(map_code(binary));
    TRY(find_probes(binary, &binary->elf));
    TRY(find_probes(binary, debug_elf));
    TRY(index_contents(binary));
    assign_probe_records(binary);
    return NULL;
}

struct error *binary_open(const char *path, const struct binary_options *options,
                          struct binary **out)
{
    struct binary *binary = calloc(1, sizeof *binary);
    TRY_ALLOC(binary);
    binary->options = *options;
    pthread_mutex_init(&binary->lock, NULL);
    struct error *error = load(binary, path);
    if (error)
        binary_close(binary);
    else
        *out = binary;
    return error;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    unmap_code(binary);
    if (binary->debug) {
        dwarf_file_deinit(&binary->debug->dwarf);
        elf_close(&binary->debug->separate);
        free(binary->debug);
    }
    elf_close(&binary->elf);
    VEC_FREE(&binary->sections);
    VEC_FREE(&binary->symbols);
    VEC_FREE(&binary->vtables);
    VEC_FREE(&binary->ranges);
    VEC_FREE(&binary->functions);
    VEC_FREE(&binary->function_states);
    guid_map_deinit(&binary->probes.descriptors);
    guid_map_deinit(&binary->probes.symbols);
    VEC_FREE(&binary->probes.records);
    names_deinit(&binary->names);
    arena_deinit(&binary->arena);
    pthread_mutex_destroy(&binary->lock);
    free(binary);
}

const struct binary_info *binary_info(const struct binary *binary)
{
    return &binary->info;
}

// Segments can share a page of the file, so a mapping is taken for the one that it overlaps most.
bool binary_load_bias(const struct binary *binary, uint64_t address, uint64_t size, uint64_t offset,
                      uint64_t *bias)
{
    uint64_t largest_overlap = 0;
    for (size_t i = 0; i < binary->elf.segments.count; i++) {
        const Elf64_Phdr *segment = &binary->elf.segments.items[i];
        uint64_t start = MAX(offset, segment->p_offset);
        uint64_t end =
            MIN(saturating_add(offset, size), saturating_add(segment->p_offset, segment->p_filesz));
        if (is_code_segment(segment) && start < end && end - start > largest_overlap) {
            largest_overlap = end - start;
            *bias = (address - offset) - (segment->p_vaddr - segment->p_offset);
        }
    }
    return largest_overlap;
}
