// Another process's mappings, as its bursts need them. The list is read before a thread is stopped,
// and again during a burst only if that finds it out of date.
#pragma once

#include "base/buffer.h"
#include "burst/program.h"
#include "record/tracer/image.h"

struct memory_region {
    uint64_t start, end, file_offset, inode;
    const char *name;
    bool readable, writable, executable;
};

struct mapped_image {
    uint64_t inode;      // Or the address, for the vDSO.
    struct image *image; // NULL if the file is no ELF file, or is out of reach.
    struct stat named;   // What the mapping's name led to when it was opened.
};

// A zeroed one is empty.
struct address_space {
    struct program program; // First, so that its callbacks find the rest.
    struct images *images;
    struct buffer text; // Holds the names.
    VEC(struct memory_region) regions;
    VEC(struct mapped_image) mapped;
    struct image *executable; // May be NULL.
    double read_at;
    bool is_fresh; // It was read while the thread was stopped.
    bool has_leak_checker;
    struct buffer path; // Of the segment that was found last.
};

// Makes `space->program` ready for a burst of one of the process's threads.
void address_space_prepare(struct address_space *space, struct images *images, pid_t tid);

// Leaves it empty, as it must be after an exec.
void address_space_deinit(struct address_space *space);
