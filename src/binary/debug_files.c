#include "binary/debug_files.h"

#include "base/file_kind.h"

#include <limits.h>
#include <sys/stat.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

// The search for one file, which ends at the first candidate that proves to be the right one.
struct debug_search {
    struct bytes build_id; // Or the checksum in a dwz file's .debug_sup.
    bool has_crc;
    uint32_t crc;
    struct elf_file *found;
    struct buffer path, *tried;
    bool out_of_memory;
};

bool is_regular_file(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
}

const char *path_beside(struct buffer *out, const char *file, const char *name)
{
    out->count = 0;
    if (name[0] != '/')
        buffer_append(out, file, (size_t)(basename(file) - file));
    buffer_text(out, name);
    return buffer_string(out);
}

static bool same_bytes(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static struct cursor read_section(const struct elf_file *elf, const char *name)
{
    const struct elf_section *section = elf_find_section(elf, name);
    return cursor_at(section ? section->stored : (struct bytes){0}, 0);
}

struct debug_link {
    const char *path; // NULL if there is no link.
    struct bytes id;
};

// .debug_sup = version:u16 is_supplement:u8 path:string checksum_size:uleb checksum
static struct debug_link read_debug_sup(const struct elf_file *elf)
{
    struct cursor c = read_section(elf, ".debug_sup");
    cursor_skip(&c, 3);
    struct debug_link link = {.path = (const char *)cursor_string(&c).data};
    link.id = cursor_bytes(&c, cursor_uleb128(&c));
    return link;
}

// .gnu_debugaltlink = path:string build_id
static struct debug_link read_supplement_link(const struct elf_file *elf)
{
    struct cursor c = read_section(elf, ".gnu_debugaltlink");
    struct debug_link link = {.path = (const char *)cursor_string(&c).data};
    link.id = cursor_bytes(&c, cursor_left(&c));
    return link.path ? link : read_debug_sup(elf);
}

// What is wrong with a candidate, or NULL.
static const char *objection(const struct debug_search *search, const struct elf_file *elf)
{
    if (!elf_find_section(elf, ".debug_info") && !elf_find_section(elf, ".debug_str") &&
        !elf->symbols.size)
        return "stripped too";
    struct bytes id = elf->build_id.size ? elf->build_id : read_debug_sup(elf).id;
    bool matches;
    if (id.size && search->build_id.size)
        matches = same_bytes(id, search->build_id);
    else
        matches = search->has_crc &&
                  crc32_z(0, elf->input.bytes.data, elf->input.bytes.size) == search->crc;
    return matches ? NULL : "from another build";
}

static void try_path(struct debug_search *search, const char *path)
{
    if (search->found->path)
        return;
    const char *problem = NULL;
    if (is_regular_file(path)) {
        struct error *error = elf_open(search->found, path);
        problem = error ? "unreadable" : objection(search, search->found);
        search->out_of_memory |= error && error->kind == ERROR_NO_MEMORY;
        error_free(error);
        if (!problem)
            return;
        elf_close(search->found);
    }
    buffer_printf(search->tried, "%s%s", search->tried->count ? ", " : "", path);
    if (problem)
        buffer_printf(search->tried, " (%s)", problem);
}

static void try_build_id(struct debug_search *search)
{
    if (!search->build_id.size)
        return;
    search->path.count = 0;
    buffer_text(&search->path, DEBUG_ROOT "/.build-id/");
    for (size_t i = 0; i < search->build_id.size; i++)
        buffer_printf(&search->path, i ? "%02x" : "%02x/", search->build_id.data[i]);
    buffer_text(&search->path, ".debug");
    try_path(search, buffer_string(&search->path));
}

// GDB's places: beside the binary, in .debug there, and under the same folder in the debug root.
static void try_link(struct debug_search *search, const char *real_path, const char *name)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    int folder_length = (int)(basename(real_path) - real_path);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        search->path.count = 0;
        buffer_printf(&search->path, "%s%.*s%s%s", places[i][0], folder_length, real_path,
                      places[i][1], name);
        if (strcmp(buffer_string(&search->path), real_path) != 0)
            try_path(search, buffer_string(&search->path));
    }
}

static struct error *finish(struct debug_search *search)
{
    bool failed = search->out_of_memory || search->path.failed || search->tried->failed;
    buffer_deinit(&search->path);
    return failed ? error_no_memory() : NULL;
}

// .gnu_debuglink = name:string padding crc:u32
static struct error *find_debug_file(struct debug_files *files, const struct elf_file *binary,
                                     struct warnings *warnings)
{
    struct cursor c = read_section(binary, ".gnu_debuglink");
    const char *name = (const char *)cursor_string(&c).data;
    cursor_skip(&c, -c.pos % 4);
    struct debug_search search = {.build_id = binary->build_id,
                                  .crc = cursor_u32(&c),
                                  .found = &files->separate,
                                  .tried = &files->searched};
    search.has_crc = !c.overrun;
    try_build_id(&search);
    char real_path[PATH_MAX];
    if (name && realpath(binary->path, real_path))
        try_link(&search, real_path, name);
    // Probes give a profile all the same. Without them the lack is an error, which comes later.
    if (name && !files->separate.path && elf_find_section(binary, ".pseudo_probe") &&
        binary->symbols.size)
        warnings_add(warnings,
                     "%s: its debug file is missing, so the sizes of inlined code are unknown "
                     "(looked for %s); give it with --debug-binary",
                     binary->path, buffer_string(&files->searched));
    return finish(&search);
}

static struct error *open_given_file(struct debug_files *files, const struct elf_file *binary,
                                     const char *path)
{
    TRY(elf_open(&files->separate, path));
    unsigned type = files->separate.header.e_type;
    if (type == ET_CORE || (type == ET_REL && binary->header.e_type != ET_REL))
        return error_wrong_file(path, file_kind_of(files->separate.input.bytes), WANTED_BINARY);
    struct bytes id = files->separate.build_id;
    if (id.size && binary->build_id.size && !same_bytes(id, binary->build_id))
        return error_new(ERROR_BAD_DATA,
                         "%s: its build id differs from that of %s; give the debug file of the "
                         "same build",
                         path, binary->path);
    return NULL;
}

static struct error *open_supplement(struct debug_files *files,
                                     const struct binary_options *options)
{
    const struct elf_file *elf = files->dwarf.elf;
    struct debug_link link = read_supplement_link(elf);
    // Stripping leaves the link behind.
    if (!link.path || !link.path[0] || !elf_find_section(elf, ".debug_info"))
        return NULL;
    struct buffer tried = {0};
    struct debug_search search = {
        .build_id = link.id, .found = &files->supplement.elf, .tried = &tried};
    char real_path[PATH_MAX];
    const char *origin = realpath(elf->path, real_path) ? real_path : elf->path;
    try_path(&search, path_beside(&search.path, origin, link.path));
    if (basename(link.path) != link.path)
        try_path(&search, path_beside(&search.path, origin, basename(link.path)));
    try_build_id(&search);
    if (!search.found->path)
        warnings_add(options->warnings,
                     "%s: the file that dwz moved part of its debug information to is missing, so "
                     "names and lines will be lost (looked for %s); install or copy it there",
                     elf->path, buffer_string(&tried));
    struct error *error = finish(&search);
    buffer_deinit(&tried);
    if (error || !search.found->path)
        return error;
    files->supplement.dwarf.elf = search.found;
    files->dwarf.supplement = &files->supplement.dwarf;
    return dwarf_file_load(&files->supplement.dwarf, options->threads);
}

struct error *debug_files_open(struct debug_files *files, const struct elf_file *binary,
                               const struct binary_options *options)
{
    if (options->debug_path)
        TRY(open_given_file(files, binary, options->debug_path));
    else if (!elf_find_section(binary, ".debug_info") || !binary->symbols.size)
        TRY(find_debug_file(files, binary, options->warnings));
    files->dwarf.elf = files->separate.path ? &files->separate : binary;
    TRY(open_supplement(files, options));
    TRY(dwarf_file_load(&files->dwarf, options->threads));
    return link_split_units(files, binary->path, options);
}

void debug_files_release(const struct debug_files *files)
{
    elf_release(&files->separate);
    elf_release(&files->supplement.elf);
    elf_release(&files->package.elf);
    for (size_t i = 0; i < files->split_files.count; i++)
        elf_release(&files->split_files.items[i].elf);
}

static void close_linked(struct linked_file *file)
{
    dwarf_file_deinit(&file->dwarf);
    elf_close(&file->elf);
}

void debug_files_close(struct debug_files *files)
{
    for (size_t i = 0; i < files->split_files.count; i++)
        close_linked(&files->split_files.items[i]);
    VEC_FREE(&files->split_files);
    close_linked(&files->package);
    close_linked(&files->supplement);
    dwarf_file_deinit(&files->dwarf);
    elf_close(&files->separate);
    buffer_deinit(&files->searched);
}
