#include "record/tracer/image.h"

#include "base/numbers.h"
#include "burst/cpu.h"
#include "elf/headers.h"
#include "record/own_tracing.h"

#include <unistd.h>

enum { MOST_KEPT = 256 }; // Beyond that many, those that no process uses are closed.

bool image_segment_at(const struct image *image, uint64_t address, Elf64_Phdr *out)
{
    for (size_t i = 0; elf_segment_at(image->segments, i, out); i++)
        if (out->p_type == PT_LOAD && address - out->p_vaddr < out->p_filesz)
            return true;
    return false;
}

// Segments may share a page of the file, which is then mapped once for each.
bool image_segment_at_offset(const struct image *image, uint64_t offset, bool is_code,
                             Elf64_Phdr *out)
{
    uint64_t page = (uint64_t)getpagesize();
    for (size_t i = 0; elf_segment_at(image->segments, i, out); i++)
        if (out->p_type == PT_LOAD && !!(out->p_flags & PF_X) == is_code &&
            offset >= out->p_offset / page * page && offset < out->p_offset + out->p_filesz)
            return true;
    return false;
}

static struct bytes bytes_of(const struct image *image, const Elf64_Phdr *segment)
{
    struct cursor c = cursor_at(image->file.bytes, segment->p_offset);
    return cursor_bytes(&c, segment->p_filesz);
}

// A static program may have no index, and one that was copied out of memory has no sections.
static void find_frames(struct image *image, const Elf64_Ehdr *header)
{
    Elf64_Phdr index, data;
    if (elf_segment_of_type(image->file.bytes, header, PT_GNU_EH_FRAME, &index) &&
        image_segment_at(image, index.p_vaddr, &data) &&
        cfi_table_at((enum cfi_machine)CPU_CFI_MACHINE,
                     (struct cfi_section){bytes_of(image, &data), data.p_vaddr}, index.p_vaddr,
                     &image->frames))
        return;
    if (!cfi_table_of_file(image->file.bytes, &image->frames) || image->frames.index.bytes.size)
        return;
    size_t size = cfi_index_size(&image->frames);
    if ((image->own_index = malloc(size)))
        cfi_make_index(&image->frames, image->own_index);
}

static bool parse(struct image *image)
{
    Elf64_Ehdr header;
    if (elf_read_header(image->file.bytes, &header) != ELF_HEADER_SOUND ||
        header.e_machine != CPU_ELF_MACHINE ||
        !elf_segment_table(image->file.bytes, &header, &image->segments))
        return false;
    Elf64_Phdr segment;
    for (size_t i = 0; !image->build_id.size && elf_segment_at(image->segments, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            image->build_id = elf_build_id_in(bytes_of(image, &segment), segment.p_align);
    find_frames(image, &header);
    return true;
}

static void destroy(struct image *image)
{
    input_close(&image->file);
    free(image->own_index);
    free(image);
}

void images_close_unused(struct images *images)
{
    size_t kept = 0;
    for (size_t i = 0; i < images->all.count; i++) {
        struct image *image = images->all.items[i];
        if (image->users || (image->status.st_ino && images->all.count < MOST_KEPT))
            images->all.items[kept++] = image;
        else
            destroy(image);
    }
    images->all.count = kept;
}

static struct image *add(struct images *images, struct input file, struct stat status)
{
    struct image *image = malloc(sizeof *image);
    if (!image) {
        input_close(&file);
        return NULL;
    }
    *image = (struct image){file, status, .users = 1};
    if (parse(image) && VEC_PUSH(&images->all, image))
        return image;
    destroy(image);
    return NULL;
}

bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

struct image *images_open(struct images *images, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return NULL;
    for (size_t i = 0; i < images->all.count; i++)
        if (is_same_file(&images->all.items[i]->status, &status)) {
            images->all.items[i]->users++;
            return images->all.items[i];
        }
    struct input file;
    error_free(input_open(&file, path));
    return add(images, file, status);
}

struct image *images_adopt(struct images *images, struct bytes from_malloc)
{
    return add(images, (struct input){.bytes = from_malloc}, (struct stat){0});
}

void image_examine(struct image *image)
{
    if (image->is_examined)
        return;
    image->is_examined = true;
    image->has_leak_checker = has_leak_checker(image->file.bytes);
    image->imports_ptrace = imports_ptrace(image->file.bytes);
}

void images_deinit(struct images *images)
{
    for (size_t i = 0; i < images->all.count; i++)
        destroy(images->all.items[i]);
    VEC_FREE(&images->all);
}
