#include "elf/elf_file.h"

#include "base/file_kind.h"
#include "base/numbers.h"
#include "elf/headers.h"
#include "elf/module.h"

#include <inttypes.h>

struct error *elf_damaged(const struct elf_file *elf, const char *section, uint64_t offset,
                          const char *problem)
{
    return error_new(ERROR_BAD_DATA,
                     "%s: %s+0x%" PRIx64 ": %s; the file is damaged, so copy or build it again",
                     elf->path, section, offset, problem);
}

struct bytes terminated_strings(struct bytes table)
{
    const uint8_t *last = table.data ? memrchr(table.data, 0, table.size) : NULL;
    return last ? (struct bytes){table.data, (size_t)(last - table.data) + 1} : (struct bytes){0};
}

static struct error *read_header(struct elf_file *elf)
{
    struct bytes file = elf->input.bytes;
    enum elf_header_status status = elf_read_header(file, &elf->header);
    if (status == ELF_HEADER_SOUND)
        return NULL;
    if (status == ELF_HEADER_CUT)
        return elf_damaged(elf, "file", file.size, "the ELF header ends early");
    enum file_kind kind = file_kind_of(file);
    if (kind == FILE_ELF || kind == FILE_ELF_OBJECT || kind == FILE_ELF_CORE)
        return elf_damaged(elf, "file", EI_CLASS, "the class or the byte order is unknown");
    return error_wrong_file(elf->path, kind, WANTED_BINARY);
}

static struct error *read_segments(struct elf_file *elf)
{
    struct bytes table;
    if (!elf_segment_table(elf->input.bytes, &elf->header, &table))
        return elf_damaged(elf, "file", elf->header.e_phoff, "the program headers end early");
    TRY_ALLOC(VEC_RESIZE(&elf->segments, elf->header.e_phnum));
    if (table.size)
        memcpy(elf->segments.items, table.data, table.size);
    return NULL;
}

static struct error *read_sections(struct elf_file *elf)
{
    uint64_t offset = elf->header.e_shoff;
    struct bytes file = elf->input.bytes, table;
    size_t names_at;
    if (!elf_section_table(file, &elf->header, &table, &names_at))
        return elf_damaged(elf, "file", offset, "the section headers end early");
    size_t count = table.size / sizeof(Elf64_Shdr);
    if (!count)
        return NULL;
    TRY_ALLOC(VEC_RESIZE(&elf->sections, count));
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = &elf->sections.items[i];
        Elf64_Shdr *header = &section->header;
        elf_section_at(table, i, header);
        if (header->sh_type != SHT_NULL && header->sh_type != SHT_NOBITS &&
            !elf_table(file, header->sh_offset, header->sh_size, 1, &section->stored))
            return elf_damaged(elf, "file", offset + i * sizeof *header,
                               "a section lies past the end of the file");
    }
    struct bytes names = terminated_strings(elf->sections.items[names_at].stored);
    for (size_t i = 0; i < count; i++) {
        const char *name = string_at(names, elf->sections.items[i].header.sh_name);
        elf->sections.items[i].name = name ? name : "";
    }
    return NULL;
}

static void find_build_id(struct elf_file *elf, struct bytes notes, uint64_t alignment)
{
    if (!elf->build_id.size)
        elf->build_id = elf_build_id_in(notes, alignment);
}

static void note_section(struct elf_file *elf, const struct elf_section *section)
{
    const Elf64_Shdr *header = &section->header;
    if (header->sh_type == SHT_NOTE)
        find_build_id(elf, section->stored, header->sh_addralign);
    if (header->sh_type == SHT_SYMTAB && header->sh_link < elf->sections.count) {
        elf->symbols = section->stored;
        elf->symbol_names = terminated_strings(elf->sections.items[header->sh_link].stored);
    }
    if (header->sh_type == SHT_RELA && elf->header.e_type == ET_REL &&
        header->sh_info < elf->sections.count)
        elf->sections.items[header->sh_info].relocations = section;
}

static struct error *read_tables(struct elf_file *elf)
{
    TRY(read_header(elf));
    TRY(read_segments(elf));
    TRY(read_sections(elf));
    if (elf->header.e_type == ET_REL)
        module_lay_out(elf);
    for (size_t i = 0; i < elf->sections.count; i++)
        note_section(elf, &elf->sections.items[i]);
    for (size_t i = 0; i < elf->segments.count; i++) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        struct bytes notes;
        if (segment->p_type == PT_NOTE &&
            elf_table(elf->input.bytes, segment->p_offset, segment->p_filesz, 1, &notes))
            find_build_id(elf, notes, segment->p_align);
    }
    return NULL;
}

struct error *elf_open(struct elf_file *elf, const char *path)
{
    *elf = (struct elf_file){.path = strdup(path)};
    TRY_ALLOC(elf->path);
    struct error *error = input_open(&elf->input, path);
    if (!error)
        error = read_tables(elf);
    if (error)
        elf_close(elf);
    return error;
}

void elf_close(struct elf_file *elf)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        VEC_FREE(&elf->sections.items[i].copy);
        VEC_FREE(&elf->sections.items[i].joined);
    }
    VEC_FREE(&elf->sections);
    VEC_FREE(&elf->segments);
    input_close(&elf->input);
    free(elf->path);
    *elf = (struct elf_file){0};
}

struct elf_section *elf_next_section(const struct elf_file *elf, const char *name,
                                     const struct elf_section *after)
{
    for (size_t i = after ? (size_t)(after - elf->sections.items) + 1 : 0; i < elf->sections.count;
         i++) {
        struct elf_section *section = &elf->sections.items[i];
        bool old_form = !strncmp(section->name, ".z", 2) && !strcmp(section->name + 2, name + 1);
        if (section->stored.size && (old_form || !strcmp(section->name, name)))
            return section;
    }
    return NULL;
}

struct elf_symbol elf_symbol(const struct elf_file *elf, size_t index)
{
    Elf64_Sym raw;
    memcpy(&raw, elf->symbols.data + index * sizeof raw, sizeof raw);
    const char *name = string_at(elf->symbol_names, raw.st_name);
    struct elf_symbol symbol = {name ? name : "", raw.st_value, raw.st_size, NULL,
                                ELF64_ST_TYPE(raw.st_info)};
    if (raw.st_shndx != SHN_UNDEF && raw.st_shndx < MIN(SHN_LORESERVE, elf->sections.count)) {
        symbol.section = &elf->sections.items[raw.st_shndx];
        if (elf->header.e_type == ET_REL)
            symbol.address += symbol.section->header.sh_addr;
        if (symbol.type == STT_SECTION)
            symbol.name = symbol.section->name;
    }
    return symbol;
}
