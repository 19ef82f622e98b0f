// The ELF files that recorded processes run, each opened once for all of them.
#pragma once

#include "base/input.h"
#include "base/vec.h"
#include "cfi/cfi.h"

#include <elf.h>
#include <sys/stat.h>

struct image {
    struct input file;
    struct stat status; // Zero if it was copied out of a process.
    struct bytes segments, build_id;
    struct cfi_table frames; // In link-time addresses; empty if there is none.
    void *own_index;         // For a file that came without.
    bool is_examined, has_leak_checker, imports_ptrace;
    unsigned users;
};

// A zeroed one is empty.
struct images {
    VEC(struct image *) all;
};

// These two give NULL if it is no ELF file of this CPU, or memory ran out; else a reference.
struct image *images_open(struct images *images, const char *path);
struct image *images_adopt(struct images *images, struct bytes from_malloc);

static inline void image_release(struct image *image)
{
    if (image)
        image->users--;
}

// Not during a burst, which may still read an image that it has released.
void images_close_unused(struct images *images);

// And it has not been written to in between.
bool is_same_file(const struct stat *a, const struct stat *b);

// Sets the fields that follow `is_examined`.
void image_examine(struct image *image);

// The loaded segment that holds this link-time address, or this place in the file.
bool image_segment_at(const struct image *image, uint64_t address, Elf64_Phdr *out);
bool image_segment_at_offset(const struct image *image, uint64_t offset, bool is_code,
                             Elf64_Phdr *out);

void images_deinit(struct images *images);
