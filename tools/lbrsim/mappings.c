// Finds the file behind a guest address. QEMU's user mode maps the guest's files at the guest's own
// addresses, so they are in /proc/self/maps, though without their permissions.
#include "lbrsim.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define PAGE 4096UL

struct mapping mappings[MAX_MAPPINGS];
size_t mapping_count;

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
    return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static void read_build_id(int fd, const Elf64_Phdr *notes, struct mapping *mapping)
{
    uint64_t at = notes->p_offset, end = at + notes->p_filesz, align = MAX(notes->p_align, 4);
    struct {
        Elf64_Nhdr header;
        char name[4];
    } note;
    while (at < end && read_at(fd, &note, sizeof note, at)) {
        at = roundup(at + sizeof note.header + note.header.n_namesz, align);
        size_t size = MIN(note.header.n_descsz, sizeof mapping->build_id);
        if (note.header.n_type == NT_GNU_BUILD_ID && !memcmp(note.name, "GNU", 4) &&
            read_at(fd, mapping->build_id, size, at))
            mapping->build_id_size = (uint8_t)size;
        at = roundup(at + note.header.n_descsz, align);
    }
}

// Describes the executable segment that holds file offset `offset`, which is now at `address`.
static bool describe_segment(int fd, uint64_t offset, uint64_t address, struct mapping *mapping)
{
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    if (!read_at(fd, &file, sizeof file, 0))
        return false;
    for (size_t i = 0; i < file.e_phnum; i++) {
        if (!read_at(fd, &segment, sizeof segment, file.e_phoff + i * sizeof segment))
            return false;
        if (segment.p_type == PT_NOTE)
            read_build_id(fd, &segment, mapping);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            offset - segment.p_offset < segment.p_filesz) {
            mapping->file_offset = segment.p_offset / PAGE * PAGE;
            mapping->start = address - (offset - mapping->file_offset);
            mapping->size =
                roundup(segment.p_offset + segment.p_filesz, PAGE) - mapping->file_offset;
        }
    }
    return mapping->size;
}

// line = START-END PERMISSIONS OFFSET DEVICE INODE PATH
static bool describe_line(char *line, uint64_t address, struct mapping *mapping)
{
    uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
    uint64_t offset = strtoull(line + strlen(" rwxp"), &line, 16);
    const char *path = strchr(line, '/');
    if (address < start || address >= end || !path)
        return false;
    *mapping = (struct mapping){0};
    snprintf(mapping->path, sizeof mapping->path, "%.*s", (int)strcspn(path, "\n"), path);
    int fd = open(mapping->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = describe_segment(fd, address - start + offset, address, mapping);
    close(fd);
    return found;
}

const struct mapping *discover_mapping(uint64_t address)
{
    for (size_t i = 0; i < mapping_count; i++)
        if (address - mappings[i].start < mappings[i].size)
            return NULL;
    if (mapping_count == MAX_MAPPINGS)
        fail("mappings", "the program runs code from too many files");
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        fail("/proc/self/maps", "cannot read it");
    char line[PATH_MAX + 256];
    bool found = false;
    while (!found && fgets(line, sizeof line, maps))
        found = describe_line(line, address, &mappings[mapping_count]);
    fclose(maps);
    return found ? &mappings[mapping_count++] : NULL;
}
