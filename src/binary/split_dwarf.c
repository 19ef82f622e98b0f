// With -gsplit-dwarf the binary keeps only a skeleton of each unit: its addresses, its lines, an id
// and the name of a .dwo file, where the entries are. A .dwp package gathers those files into one.
#include "base/map.h"
#include "base/parallel.h"
#include "binary/debug_files.h"

#include <limits.h>

DEFINE_MAP(unit_map, uint64_t, struct dwarf_unit *)

struct linker {
    struct debug_files *files;
    const char *binary_path;
    const struct binary_options *options;
    struct buffer package_path;
};

static bool awaits_split_unit(const struct dwarf_unit *unit)
{
    return unit->split_name && !unit->split;
}

static void join(struct dwarf_unit *skeleton, struct dwarf_unit *split)
{
    split->base_address = skeleton->base_address;
    split->addresses = skeleton->addresses;
    split->ranges = bytes_from(skeleton->ranges, skeleton->split_ranges_base);
    split->skeleton = skeleton;
    skeleton->split = split;
}

static struct error *open_split_file(struct linked_file *file, const char *path, unsigned threads)
{
    TRY(elf_open(&file->elf, path));
    file->dwarf = (struct dwarf_file){.elf = &file->elf, .is_split = true};
    return dwarf_file_load(&file->dwarf, threads);
}

static struct error *join_package(struct debug_files *files, struct unit_map *by_id)
{
    struct dwarf_file *package = &files->package.dwarf;
    for (size_t i = 0; i < package->units.count; i++) {
        struct unit_map_entry *entry = unit_map_put(by_id, package->units.items[i].split_id);
        TRY_ALLOC(entry);
        entry->value = &package->units.items[i];
    }
    for (size_t i = 0; i < files->dwarf.units.count; i++) {
        struct dwarf_unit *unit = &files->dwarf.units.items[i];
        const struct unit_map_entry *entry = unit_map_find(by_id, unit->split_id);
        if (entry && awaits_split_unit(unit))
            join(unit, entry->value);
    }
    return NULL;
}

// Unless it is given, the package is named after the binary, through any link, or its debug file.
static struct error *use_package(struct linker *linker)
{
    const char *path = linker->options->package_path;
    char real_path[PATH_MAX];
    const char *stems[] = {linker->binary_path, realpath(linker->binary_path, real_path),
                           linker->files->separate.path};
    for (size_t i = COUNT_OF(stems); !path && i--;) {
        linker->package_path.count = 0;
        if (stems[i])
            buffer_printf(&linker->package_path, "%s.dwp", stems[i]);
        if (is_regular_file(buffer_string(&linker->package_path)))
            path = buffer_string(&linker->package_path);
    }
    TRY_ALLOC(!linker->package_path.failed);
    if (!path)
        return NULL;
    TRY(open_split_file(&linker->files->package, path, linker->options->threads));
    struct unit_map by_id = {0};
    struct error *error = join_package(linker->files, &by_id);
    unit_map_deinit(&by_id);
    return error;
}

// Where the compiler wrote the unit's .dwo file.
static const char *original_path(struct buffer *out, const struct dwarf_unit *unit)
{
    out->count = 0;
    if (unit->directory && unit->split_name[0] != '/')
        buffer_printf(out, "%s/", unit->directory);
    buffer_text(out, unit->split_name);
    return buffer_string(out);
}

static struct error *try_split_file(struct dwarf_unit *unit, struct linked_file *file,
                                    const char *path)
{
    if (unit->split || !is_regular_file(path))
        return NULL;
    dwarf_file_deinit(&file->dwarf);
    elf_close(&file->elf);
    TRY(open_split_file(file, path, 1));
    for (size_t i = 0; i < file->dwarf.units.count; i++)
        if (file->dwarf.units.items[i].split_id == unit->split_id)
            join(unit, &file->dwarf.units.items[i]);
    return NULL;
}

static struct error *find_split_file(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct linker *linker = context;
    struct dwarf_unit *unit = &linker->files->dwarf.units.items[index];
    struct linked_file *file = &linker->files->split_files.items[index];
    if (!awaits_split_unit(unit))
        return NULL;
    struct buffer path = {0};
    struct error *error = try_split_file(unit, file, original_path(&path, unit));
    const char *names[] = {unit->split_name, basename(unit->split_name)};
    for (size_t i = 0; !error && i < COUNT_OF(names); i++)
        error = try_split_file(unit, file, path_beside(&path, linker->binary_path, names[i]));
    if (!error && path.failed)
        error = error_no_memory();
    buffer_deinit(&path);
    return error;
}

static void warn_of_missing(struct linker *linker)
{
    struct debug_files *files = linker->files;
    const struct dwarf_unit *first = NULL;
    bool is_stale = false;
    for (size_t i = files->dwarf.units.count; i--;) {
        if (awaits_split_unit(&files->dwarf.units.items[i])) {
            files->missing_split_units++;
            first = &files->dwarf.units.items[i];
            is_stale = files->split_files.items[i].elf.path;
        }
    }
    if (!first)
        return;
    struct buffer path = {0};
    const char *package = files->package.elf.path;
    warnings_add(
        linker->options->warnings,
        "%s: units whose split debug information is missing: %zu, such as %s, which is %s, "
        "and %s %s; their functions have no lines. Put the .dwo files beside the binary, "
        "or give their package with --dwp",
        linker->binary_path, files->missing_split_units, original_path(&path, first),
        is_stale ? "from another build" : "neither there nor beside the binary",
        package ? "is not in" : "there is no",
        package ? package : buffer_string(&linker->package_path));
    buffer_deinit(&path);
}

static struct error *link_all(struct linker *linker)
{
    size_t count = linker->files->dwarf.units.count;
    TRY(use_package(linker));
    TRY_ALLOC(VEC_RESIZE(&linker->files->split_files, count));
    TRY(parallel_for(linker->options->threads, count, find_split_file, linker));
    warn_of_missing(linker);
    return NULL;
}

struct error *link_split_units(struct debug_files *files, const char *binary_path,
                               const struct binary_options *options)
{
    bool has_skeletons = false;
    for (size_t i = 0; i < files->dwarf.units.count; i++)
        has_skeletons |= awaits_split_unit(&files->dwarf.units.items[i]);
    if (!has_skeletons)
        return NULL;
    struct linker linker = {.files = files, .binary_path = binary_path, .options = options};
    struct error *error = link_all(&linker);
    buffer_deinit(&linker.package_path);
    return error;
}
