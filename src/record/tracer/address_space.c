#include "record/tracer/address_space.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/search.h"
#include "burst/memory.h"
#include "record/own_tracing.h"
#include "record/tracer/proc.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#define DELETED " (deleted)"

static const double MOST_SECONDS_OLD = 0.25;

enum { LARGEST_COPY = 1 << 30 };

// "START-END rwxp OFFSET MAJOR:MINOR INODE     NAME"
static bool parse_region(char *line, struct memory_region *out)
{
    out->start = strtoull(line, &line, 16);
    out->end = strtoull(line + !!*line, &line, 16);
    if (strlen(line) < strlen(" rwxp "))
        return false;
    out->readable = line[1] == 'r';
    out->writable = line[2] == 'w';
    out->executable = line[3] == 'x';
    out->file_offset = strtoull(line + strlen(" rwxp "), &line, 16);
    out->inode = strtoull(strchrnul(line + !!*line, ' '), &line, 10);
    out->name = line + strspn(line, " ");
    return true;
}

static void forget(struct address_space *space, struct mapped_image *mapped)
{
    image_release(mapped->image);
    *mapped = space->mapped.items[--space->mapped.count];
}

// A file keeps its image for as long as it stays mapped; then its inode may go to another.
static void release_unmapped(struct address_space *space)
{
    for (size_t i = space->mapped.count; i--;) {
        struct mapped_image *mapped = &space->mapped.items[i];
        bool stays = mapped->inode == space->program.vdso;
        for (size_t k = 0; !stays && k < space->regions.count; k++)
            stays = space->regions.items[k].inode == mapped->inode;
        if (!stays)
            forget(space, mapped);
    }
}

static void read_regions(struct address_space *space)
{
    space->read_at = seconds_now();
    space->regions.count = 0;
    if (!*proc_read(&space->text, "%ld/maps", space->program.tid))
        return;
    struct memory_region region;
    for (char *rest = space->text.items, *line; (line = strsep(&rest, "\n"));) {
        if (!parse_region(line, &region) || !VEC_PUSH(&space->regions, region))
            break;
        if (!strcmp(region.name, "[vdso]"))
            space->program.vdso = region.start;
        space->has_leak_checker |= region.executable && names_leak_checker(region.name);
    }
    release_unmapped(space);
}

// False if that was done already in this burst.
static bool freshen(struct address_space *space)
{
    if (space->is_fresh)
        return false;
    space->is_fresh = true;
    read_regions(space);
    return true;
}

static const struct memory_region *region_at(const struct address_space *space, uint64_t address)
{
    size_t before = COUNT_UP_TO(space->regions.items, space->regions.count, start, address);
    const struct memory_region *region = before ? &space->regions.items[before - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

static void name_map_file(const struct address_space *space, const struct memory_region *region,
                          char path[PROC_PATH_SIZE])
{
    snprintf(path, PROC_PATH_SIZE, "/proc/%ld/map_files/%" PRIx64 "-%" PRIx64, space->program.tid,
             region->start, region->end);
}

static bool links_to(const char *link, const char *expected)
{
    char target[PATH_MAX + sizeof DELETED];
    ssize_t size = readlink(link, target, sizeof target);
    return size == (ssize_t)strlen(expected) && !memcmp(target, expected, (size_t)size);
}

// This costs a tenth of reading the list.
static bool is_still_mapped(const struct address_space *space, const struct memory_region *region)
{
    char link[PROC_PATH_SIZE];
    name_map_file(space, region, link);
    return !region->inode || links_to(link, region->name);
}

static bool is_of_same_file(const struct memory_region *a, const struct memory_region *b)
{
    return a == b || (a->inode && a->inode == b->inode && !strcmp(a->name, b->name));
}

// For the vDSO, and for a file that has been deleted or cannot be read.
static struct image *copy_image(struct address_space *space, const struct memory_region *part)
{
    const struct memory_region *first = space->regions.items, *end = first + space->regions.count;
    uint64_t size = 0;
    for (const struct memory_region *r = first; r < end; r++)
        if (is_of_same_file(r, part) && r->readable && !r->writable)
            size = MAX(size, r->file_offset + r->end - r->start);
    uint8_t *copy = size && size <= LARGEST_COPY ? calloc(1, size) : NULL;
    for (const struct memory_region *r = first; copy && r < end; r++)
        if (is_of_same_file(r, part) && r->readable && !r->writable)
            proc_peek((pid_t)space->program.tid, r->start, copy + r->file_offset,
                      r->end - r->start);
    return copy ? images_adopt(space->images, (struct bytes){copy, size}) : NULL;
}

static size_t length_without_deleted(const char *name)
{
    size_t length = strlen(name), tail = strlen(DELETED);
    return length > tail && !strcmp(name + length - tail, DELETED) ? length - tail : length;
}

static struct image *open_if_inode(struct address_space *space, const char *path, uint64_t inode)
{
    struct stat status;
    return !stat(path, &status) && status.st_ino == inode ? images_open(space->images, path) : NULL;
}

// Only root may open a mapping's own link. A name is from our root if the file lies under that, and
// else from the root of the process's mount namespace.
static struct image *open_image(struct address_space *space, const struct memory_region *region)
{
    if (!region->inode)
        return copy_image(space, region);
    char path[PROC_PATH_SIZE + PATH_MAX];
    name_map_file(space, region, path);
    struct image *image = images_open(space->images, path);
    snprintf(path, sizeof path, "/proc/%ld/exe", space->program.tid);
    if (!image && links_to(path, region->name))
        image = images_open(space->images, path);
    snprintf(path, sizeof path, "/proc/%ld/root%s", space->program.tid, region->name);
    if (!image)
        image = open_if_inode(space, path, region->inode);
    if (!image)
        image = open_if_inode(space, region->name, region->inode);
    return image ? image : copy_image(space, region);
}

// Zero if the name leads nowhere.
static struct stat file_named(const struct memory_region *region)
{
    struct stat file;
    return region->inode && !stat(region->name, &file) ? file : (struct stat){0};
}

// A library may have been unloaded, rebuilt and loaded again at the same place. If it was written
// over, even to read its old image could be fatal.
static bool forget_if_rebuilt(struct address_space *space, const struct memory_region *region)
{
    for (size_t i = 0; region->inode && i < space->mapped.count; i++) {
        struct mapped_image *mapped = &space->mapped.items[i];
        if (mapped->inode != region->inode)
            continue;
        struct stat file = file_named(region);
        if (!file.st_ino || is_same_file(&file, &mapped->named))
            return false;
        forget(space, mapped);
        return true;
    }
    return false;
}

static const struct image *image_of(struct address_space *space, const struct memory_region *region)
{
    if (!region->inode && region->start != space->program.vdso)
        return NULL;
    struct mapped_image mapped = {.inode = region->inode ? region->inode : region->start};
    for (size_t i = 0; i < space->mapped.count; i++)
        if (space->mapped.items[i].inode == mapped.inode)
            return space->mapped.items[i].image;
    if (!VEC_RESERVE(&space->mapped, space->mapped.count + 1))
        return NULL;
    mapped.named = file_named(region);
    mapped.image = open_image(space, region);
    space->mapped.items[space->mapped.count++] = mapped;
    return mapped.image;
}

static const char *path_of(struct address_space *space, const struct memory_region *region)
{
    space->path.count = 0;
    buffer_append(&space->path, region->name, length_without_deleted(region->name));
    return region->inode || region->start == space->program.vdso ? buffer_string(&space->path)
                                                                 : "//anon";
}

// The segment of code at `address`, if the file that `region` is a part of has one there.
static bool find_in_file(struct address_space *space, const struct memory_region *region,
                         uint64_t address, struct segment *out)
{
    const struct image *image = image_of(space, region);
    Elf64_Phdr part, code;
    if (!image || !image_segment_at_offset(image, region->file_offset, region->executable, &part))
        return false;
    uint64_t bias = region->start - region->file_offset + part.p_offset - part.p_vaddr;
    if (!image_segment_at(image, address - bias, &code) || !(code.p_flags & PF_X))
        return false;
    *out = (struct segment){.start = bias + code.p_vaddr,
                            .end = bias + code.p_vaddr + code.p_filesz,
                            .file_offset = code.p_offset,
                            .path = path_of(space, region),
                            .build_id = image->build_id,
                            .frames = image->frames,
                            .frames_bias = bias};
    return true;
}

static bool is_copy_of_code(const struct memory_region *region, const struct memory_region *known)
{
    return region->executable && (!region->inode || is_of_same_file(region, known));
}

// A loader that moves code to huge pages puts it back at its own address, between the file's other
// parts. The nearest of those is the one to ask.
static bool find_moved_code(struct address_space *space, const struct memory_region *region,
                            uint64_t address, struct segment *out)
{
    const struct memory_region *first = space->regions.items, *end = first + space->regions.count;
    const struct memory_region *below = region, *above = region;
    while (below > first && is_copy_of_code(below, region))
        below--;
    while (above + 1 < end && is_copy_of_code(above, region))
        above++;
    return (below->inode && find_in_file(space, below, address, out)) ||
           (above->inode && find_in_file(space, above, address, out));
}

static bool find_code(struct program *program, struct memory *memory, uint64_t address,
                      struct segment *out)
{
    struct address_space *space = (struct address_space *)program;
    const struct memory_region *region = region_at(space, address);
    bool looks_right = region && region->executable && !forget_if_rebuilt(space, region) &&
                       is_still_mapped(space, region);
    if (!looks_right && freshen(space))
        return find_code(program, memory, address, out);
    if (!region || !region->executable)
        return false;
    if (!find_in_file(space, region, address, out) && !find_moved_code(space, region, address, out))
        *out = (struct segment){region->start, region->end, region->file_offset,
                                .path = path_of(space, region)};
    return true;
}

// What is not in the list yet is new memory, which is nearly always for writing.
static bool can_write(struct program *program, uint64_t address)
{
    struct address_space *space = (struct address_space *)program;
    const struct memory_region *region = region_at(space, address);
    if (region && !region->writable && freshen(space))
        region = region_at(space, address);
    return !region || region->writable;
}

void address_space_prepare(struct address_space *space, struct images *images, pid_t tid)
{
    space->program.tid = tid;
    space->is_fresh = false;
    images_close_unused(images);
    if (!space->images) {
        space->images = images;
        space->program = (struct program){tid, 0, getauxval(AT_SYSINFO_EHDR), find_code, can_write};
        char path[PROC_PATH_SIZE];
        snprintf(path, sizeof path, "/proc/%d/exe", tid);
        if ((space->executable = images_open(images, path))) {
            image_examine(space->executable);
            space->has_leak_checker = space->executable->has_leak_checker;
        }
    }
    if (seconds_now() > space->read_at + MOST_SECONDS_OLD)
        read_regions(space);
}

void address_space_deinit(struct address_space *space)
{
    while (space->mapped.count)
        forget(space, space->mapped.items);
    image_release(space->executable);
    VEC_FREE(&space->mapped);
    VEC_FREE(&space->regions);
    buffer_deinit(&space->text);
    buffer_deinit(&space->path);
    *space = (struct address_space){0};
}
