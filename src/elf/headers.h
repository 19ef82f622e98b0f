// The headers and notes of a 64-bit little-endian ELF file, read from its bytes. Nothing here
// allocates or keeps state, so a signal handler may use it on a copy of a process's memory.
#pragma once

#include "base/cursor.h"

#include <elf.h>

enum elf_header_status {
    ELF_HEADER_SOUND,
    ELF_HEADER_MISSING, // The file is not ELF.
    ELF_HEADER_FOREIGN, // It is 32-bit or big-endian.
    ELF_HEADER_CUT,
};

// `*out` is zero unless the header is sound.
enum elf_header_status elf_read_header(struct bytes file, Elf64_Ehdr *out);

// These three are false if the file does not hold all that is asked for.
bool elf_table(struct bytes file, uint64_t offset, uint64_t count, size_t item_size,
               struct bytes *out);
bool elf_segment_table(struct bytes file, const Elf64_Ehdr *header, struct bytes *out);
bool elf_section_table(struct bytes file, const Elf64_Ehdr *header, struct bytes *out,
                       size_t *names_index);

// Entry `index` of a table, which need not be aligned. False past its end.
bool elf_segment_at(struct bytes table, size_t index, Elf64_Phdr *out);
bool elf_section_at(struct bytes table, size_t index, Elf64_Shdr *out);

// The first segment of a type, such as PT_INTERP. False if there is none.
bool elf_segment_of_type(struct bytes file, const Elf64_Ehdr *header, uint32_t type,
                         Elf64_Phdr *out);

// The bytes that the file holds for the first section of that name; empty if there are none.
struct bytes elf_section_named(struct bytes file, const Elf64_Ehdr *header, const char *name,
                               uint64_t *address);

// The first GNU build id in a segment or section of notes; empty if there is none.
struct bytes elf_build_id_in(struct bytes notes, uint64_t alignment);
