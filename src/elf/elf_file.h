// Reads a program's container: a 64-bit little-endian ELF file's sections, segments and symbols.
#pragma once

#include "base/input.h"
#include "base/vec.h"

#include <elf.h>

typedef VEC(uint8_t) section_copy;

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    struct bytes stored; // As in the file; empty if the file holds no bytes for it.
    const struct elf_section *relocations; // In a module, those that apply to it; else NULL.
    section_copy copy;                     // Its contents, unless `stored` will do.
    section_copy joined; // Those of all sections of its name, if it is the first of several.
};

// A zeroed one is closed.
struct elf_file {
    char *path;
    struct input input;
    Elf64_Ehdr header;
    VEC(struct elf_section) sections;
    VEC(Elf64_Phdr) segments;
    struct bytes build_id;
    struct bytes symbols, symbol_names;
};

struct elf_symbol {
    const char *name;
    uint64_t address, size;
    const struct elf_section *section; // NULL if it is undefined or absolute.
    uint8_t type;                      // STT_FUNC and the like.
};

// After a failure `*elf` is closed.
MUST_CHECK struct error *elf_open(struct elf_file *elf, const char *path);
void elf_close(struct elf_file *elf);

static inline void elf_release(const struct elf_file *elf)
{
    input_release(&elf->input, elf->input.bytes);
}

// The first section of that name after `after` that has bytes in the file, or NULL. The name
// ".debug_info" also finds ".zdebug_info", its old compressed form.
struct elf_section *elf_next_section(const struct elf_file *elf, const char *name,
                                     const struct elf_section *after);

static inline struct elf_section *elf_find_section(const struct elf_file *elf, const char *name)
{
    return elf_next_section(elf, name, NULL);
}

// Loading decompresses and relocates. Each section is loaded at most once, by any thread, and its
// contents last until the file is closed.
MUST_CHECK struct error *elf_load_section(const struct elf_file *elf, struct elf_section *section,
                                          struct bytes *out);

// Loads and joins all sections of one name; there can be several in a file that was not linked.
MUST_CHECK struct error *elf_load_named(const struct elf_file *elf, const char *name,
                                        struct bytes *out);

// Whether loading the section is real work.
bool elf_needs_copy(const struct elf_section *section);

static inline size_t elf_symbol_count(const struct elf_file *elf)
{
    return elf->symbols.size / sizeof(Elf64_Sym);
}

struct elf_symbol elf_symbol(const struct elf_file *elf, size_t index);

static inline bool elf_is_code(const struct elf_section *section)
{
    const uint64_t flags = SHF_ALLOC | SHF_EXECINSTR;
    return (section->header.sh_flags & flags) == flags;
}

// "PATH: SECTION+0xOFFSET: PROBLEM; remedy".
MAKES_ERROR struct error *elf_damaged(const struct elf_file *elf, const char *section,
                                      uint64_t offset, const char *problem);

// A table of strings without any unterminated tail, so that every offset in it starts a C string.
struct bytes terminated_strings(struct bytes table);

// NULL if `offset` is outside a table from terminated_strings().
static inline const char *string_at(struct bytes table, uint64_t offset)
{
    return offset < table.size ? (const char *)table.data + offset : NULL;
}

// What is left of `bytes` from `offset` on; empty if that is past the end.
static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct bytes){bytes.data + offset, bytes.size - offset}
                               : (struct bytes){0};
}
