// Opening a binary, as a list of steps.
#include "binary/internal.h"

#include "base/file_kind.h"
#include "base/parallel.h"

enum { DECODES_PER_RELEASE = 256 };

void *binary_alloc(struct binary *binary, size_t count, size_t item_size)
{
    lock_shared(&binary->lock);
    void *items = arena_alloc(&binary->arena, count, item_size);
    unlock_shared(&binary->lock);
    return items;
}

const struct name *binary_intern(struct binary *binary, const char *text, size_t length)
{
    lock_shared(&binary->lock);
    const struct name *name = names_intern(&binary->names, text, length);
    unlock_shared(&binary->lock);
    return name;
}

static void release_pages(const struct binary *binary)
{
    elf_release(&binary->elf);
    debug_files_release(&binary->debug);
}

// The kernel maps a page's neighbours with it, so a few thousand scattered functions would leave
// most of a large file resident.
void note_decoded_function(struct binary *binary)
{
    if (++binary->decodes % DECODES_PER_RELEASE == 0)
        release_pages(binary);
}

static struct error *describe(struct binary *binary)
{
    const struct elf_file *elf = &binary->elf;
    struct binary_info *info = &binary->info;
    if (elf->header.e_machine != EM_X86_64 && elf->header.e_machine != EM_AARCH64)
        return error_new(ERROR_UNSUPPORTED,
                         "%s: built for ELF machine %u; only x86-64 and AArch64 are supported",
                         elf->path, elf->header.e_machine);
    if (elf->header.e_type == ET_CORE)
        return error_wrong_file(elf->path, FILE_ELF_CORE, WANTED_BINARY);
    info->path = elf->path;
    info->architecture =
        elf->header.e_machine == EM_AARCH64 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86_64;
    info->build_id = elf->build_id;
    describe_placement(binary);
    binary->has_call_frames =
        info->kind != BINARY_MODULE && cfi_table_of_file(elf->input.bytes, &binary->call_frames);
    return NULL;
}

static struct error *find_probes(struct binary *binary, const struct elf_file *elf)
{
    if (binary->options.ignore_probes || binary->info.has_probes ||
        !elf_find_section(elf, ".pseudo_probe") || !elf_find_section(elf, ".pseudo_probe_desc"))
        return NULL;
    binary->info.has_probes = true;
    binary->probes.elf = elf;
    TRY(elf_load_named(elf, ".pseudo_probe", &binary->probes.records_section));
    return elf_load_named(elf, ".pseudo_probe_desc", &binary->probes.descriptors_section);
}

// The walks over whole sections. Units are taken in runs, whose pages are then let go of at once.
enum { WALK_SYMBOLS, WALK_PROBE_DESCRIPTORS, WALK_FIRST_RUN };
enum { BYTES_IN_RUN = 1 << 20 };

struct walks {
    struct binary *binary;
    claims *by_unit;
    VEC(size_t) run_ends;
};

static struct bytes bytes_of_unit(const struct dwarf_unit *unit)
{
    return (struct bytes){unit->file->sections[DEBUG_INFO].data + unit->start,
                          unit->end - unit->start};
}

static struct error *cut_runs(struct walks *walks)
{
    const struct dwarf_file *file = &walks->binary->debug.dwarf;
    for (size_t i = 0, bytes = 0; i < file->units.count; i++) {
        bytes += bytes_of_unit(dwarf_entries_of(&file->units.items[i])).size;
        if (bytes >= BYTES_IN_RUN || i + 1 == file->units.count) {
            TRY_ALLOC(VEC_PUSH(&walks->run_ends, i + 1));
            bytes = 0;
        }
    }
    return NULL;
}

static struct error *walk_units(struct walks *walks, size_t run)
{
    struct dwarf_unit *units = walks->binary->debug.dwarf.units.items;
    size_t first = run ? walks->run_ends.items[run - 1] : 0, end = walks->run_ends.items[run];
    TRY(collect_claims(walks->binary, units + first, end - first, walks->by_unit + first));
    struct bytes walked = {0};
    for (size_t i = first; i < end; i++) {
        const struct dwarf_unit *entries = dwarf_entries_of(&units[i]);
        struct bytes own = bytes_of_unit(entries);
        walked = (struct bytes){walked.data ? walked.data : own.data, walked.size + own.size};
        if (i + 1 == end ||
            bytes_of_unit(dwarf_entries_of(&units[i + 1])).data != own.data + own.size) {
            input_release(&entries->file->elf->input, walked);
            walked = (struct bytes){0};
        }
    }
    return NULL;
}

static struct error *walk(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct walks *walks = context;
    struct binary *binary = walks->binary;
    if (index >= WALK_FIRST_RUN)
        return walk_units(walks, index - WALK_FIRST_RUN);
    if (!binary->info.has_probes)
        return NULL;
    return index == WALK_SYMBOLS ? hash_symbols(binary) : index_probe_descriptors(binary);
}

// Neither of these two can be divided, so they run side by side.
static struct error *make_index(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct walks *walks = context;
    struct binary *binary = walks->binary;
    return task ? index_probe_records(binary)
                : index_functions(binary, walks->by_unit, binary->debug.dwarf.units.count);
}

static struct error *index_contents(struct binary *binary)
{
    size_t unit_count = binary->debug.dwarf.units.count;
    unsigned threads = binary->options.threads;
    struct walks walks = {binary, .by_unit = calloc(unit_count + 1, sizeof *walks.by_unit)};
    TRY_ALLOC(walks.by_unit);
    struct error *error = cut_runs(&walks);
    if (!error)
        error = parallel_for(threads, WALK_FIRST_RUN + walks.run_ends.count, walk, &walks);
    if (!error)
        error = parallel_for(threads, 1 + binary->info.has_probes, make_index, &walks);
    for (size_t i = 0; i < unit_count; i++)
        VEC_FREE(&walks.by_unit[i]);
    free(walks.by_unit);
    VEC_FREE(&walks.run_ends);
    return error;
}

static struct error *load(struct binary *binary, const char *path)
{
    TRY(elf_open(&binary->elf, path));
    TRY(describe(binary));
    TRY(debug_files_open(&binary->debug, &binary->elf, &binary->options));
    const struct elf_file *debug_elf = binary->debug.dwarf.elf;
    binary->info.has_debug_info = binary->debug.dwarf.units.count;
    binary->info.debug_path = binary->debug.separate.path;
    TRY(index_symbols(binary, debug_elf->symbols.size > binary->elf.symbols.size ? debug_elf
                                                                                 : &binary->elf));
    TRY(map_code(binary));
    TRY(find_probes(binary, &binary->elf));
    TRY(find_probes(binary, debug_elf));
    TRY(index_contents(binary));
    assign_probe_records(binary);
    find_stubs(binary);
    release_pages(binary);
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
    debug_files_close(&binary->debug);
    elf_close(&binary->elf);
    VEC_FREE(&binary->sections);
    VEC_FREE(&binary->symbols);
    VEC_FREE(&binary->vtables);
    VEC_FREE(&binary->ranges);
    VEC_FREE(&binary->ranges_before_block);
    VEC_FREE(&binary->functions);
    VEC_FREE(&binary->function_states);
    VEC_FREE(&binary->unplaced);
    descriptor_map_deinit(&binary->probes.descriptors);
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
