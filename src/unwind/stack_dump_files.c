#include "unwind/stack_dump_files.h"

#include "base/buffer.h"
#include "base/parallel.h"
#include "elf/elf_file.h"

#include <sys/stat.h>

// Closed if the file was not found, or has no call-frame information.
struct frame_file {
    struct elf_file elf;
    struct cfi_table table;
};

// Another build's rules would give wrong stacks, so that counts as not found, as does any fault.
static struct error *try_path(struct frame_file *file, const char *path, struct bytes build_id)
{
    struct stat status;
    if (file->elf.path || stat(path, &status) || !S_ISREG(status.st_mode))
        return NULL;
    struct error *error = elf_open(&file->elf, path);
    if (error && error->kind == ERROR_NO_MEMORY)
        return error;
    error_free(error);
    // Old versions of perf pad a short build id with zeros.
    struct bytes found = file->elf.build_id;
    bool same = !build_id.size ||
                (found.size && !memcmp(found.data, build_id.data, MIN(found.size, build_id.size)));
    if (!same || !cfi_table_of_file(file->elf.input.bytes, &file->table))
        elf_close(&file->elf);
    return NULL;
}

// perf record keeps a copy of each sampled file, and of the vdso, under its build id.
static struct error *try_perf_cache(struct frame_file *file, struct bytes build_id, bool is_vdso)
{
    const char *home = getenv("HOME");
    if (!home || !build_id.size)
        return NULL;
    struct buffer path = {0};
    buffer_printf(&path, "%s/.debug/.build-id/", home);
    buffer_hex(&path, build_id.data, 1);
    buffer_char(&path, '/');
    buffer_hex(&path, build_id.data + 1, build_id.size - 1);
    buffer_text(&path, is_vdso ? "/vdso" : "/elf");
    const char *text = buffer_string(&path);
    struct error *error = path.failed ? error_no_memory() : try_path(file, text, build_id);
    buffer_deinit(&path);
    return error;
}

static struct error *open_file(const struct frame_files *files, const struct placement *placement,
                               struct frame_file *file)
{
    if (placement->binding.wanted)
        return try_path(file, files->target_paths.items[placement->binding.target],
                        (struct bytes){0});
    const char *path = placement->file->text;
    size_t id_start = strlen(path) + 1;
    struct bytes build_id = {(const uint8_t *)path + id_start, placement->file->length - id_start};
    if (*path == '/')
        TRY(try_path(file, path, build_id));
    return try_perf_cache(file, build_id, !strcmp(path, "[vdso]"));
}

static struct error *find_file(struct frame_files *files, const struct placement *placement,
                               const struct frame_file **out)
{
    struct frame_file_map_entry *entry = frame_file_map_put(&files->by_name, placement->file);
    TRY_ALLOC(entry);
    if (!entry->value) {
        TRY_ALLOC(entry->value = calloc(1, sizeof *entry->value));
        TRY(open_file(files, placement, entry->value));
    }
    *out = entry->value;
    return NULL;
}

struct error *frame_files_rules(struct frame_files *files, const struct placement *placement,
                                uint64_t address, struct frame_rules *out)
{
    const struct frame_file *file;
    lock_shared(&files->lock);
    struct error *error = find_file(files, placement, &file);
    unlock_shared(&files->lock);
    TRY(error);
    out->table = NULL;
    for (size_t i = 0; i < file->elf.segments.count; i++) {
        const Elf64_Phdr *segment = &file->elf.segments.items[i];
        uint64_t offset = address - placement->file_base - segment->p_offset;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz &&
            cfi_find_row(&file->table, segment->p_vaddr + offset, &out->row)) {
            out->table = &file->table;
            break;
        }
    }
    return NULL;
}

struct error *frame_files_locate(struct frame_files *files, uint32_t target, const char *path)
{
    lock_shared(&files->lock);
    bool has_room =
        target < files->target_paths.count || VEC_RESIZE(&files->target_paths, target + 1);
    if (has_room)
        files->target_paths.items[target] = path;
    unlock_shared(&files->lock);
    TRY_ALLOC(has_room);
    return NULL;
}

void frame_files_deinit(struct frame_files *files)
{
    for (size_t i = 0; i < files->by_name.count; i++) {
        struct frame_file *file = files->by_name.items[i].value;
        if (file)
            elf_close(&file->elf);
        free(file);
    }
    frame_file_map_deinit(&files->by_name);
    VEC_FREE(&files->target_paths);
}
