#include "elf/headers.h"

#include "base/numbers.h"

static bool copy_entry(struct bytes table, size_t index, void *out, size_t size)
{
    if (index >= table.size / size)
        return false;
    memcpy(out, table.data + index * size, size);
    return true;
}

enum elf_header_status elf_read_header(struct bytes file, Elf64_Ehdr *out)
{
    *out = (Elf64_Ehdr){0};
    if (file.size < SELFMAG || memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return ELF_HEADER_MISSING;
    if (file.size > EI_DATA &&
        (file.data[EI_CLASS] != ELFCLASS64 || file.data[EI_DATA] != ELFDATA2LSB))
        return ELF_HEADER_FOREIGN;
    return copy_entry(file, 0, out, sizeof *out) ? ELF_HEADER_SOUND : ELF_HEADER_CUT;
}

bool elf_table(struct bytes file, uint64_t offset, uint64_t count, size_t item_size,
               struct bytes *out)
{
    struct cursor c = cursor_at(file, offset);
    *out = cursor_bytes(&c, saturating_multiply(count, item_size));
    return !c.overrun;
}

bool elf_segment_table(struct bytes file, const Elf64_Ehdr *header, struct bytes *out)
{
    return elf_table(file, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr), out);
}

bool elf_section_table(struct bytes file, const Elf64_Ehdr *header, struct bytes *out,
                       size_t *names_index)
{
    *out = (struct bytes){0};
    *names_index = 0;
    if (!header->e_shoff)
        return true;
    // Numbers too large for the ELF header are in the first section header.
    Elf64_Shdr first;
    if (!elf_table(file, header->e_shoff, 1, sizeof first, out) || !elf_section_at(*out, 0, &first))
        return false;
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    *names_index = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    return elf_table(file, header->e_shoff, count, sizeof first, out) && *names_index < count;
}

bool elf_segment_at(struct bytes table, size_t index, Elf64_Phdr *out)
{
    return copy_entry(table, index, out, sizeof *out);
}

bool elf_section_at(struct bytes table, size_t index, Elf64_Shdr *out)
{
    return copy_entry(table, index, out, sizeof *out);
}

bool elf_segment_of_type(struct bytes file, const Elf64_Ehdr *header, uint32_t type,
                         Elf64_Phdr *out)
{
    struct bytes table;
    elf_segment_table(file, header, &table);
    for (size_t i = 0; elf_segment_at(table, i, out); i++)
        if (out->p_type == type)
            return true;
    return false;
}

struct bytes elf_section_named(struct bytes file, const Elf64_Ehdr *header, const char *name,
                               uint64_t *address)
{
    struct bytes table, text, contents;
    Elf64_Shdr names, section;
    size_t names_index, size = strlen(name) + 1;
    *address = 0;
    if (!elf_section_table(file, header, &table, &names_index) ||
        !elf_section_at(table, names_index, &names))
        return (struct bytes){0};
    for (size_t i = 0; elf_section_at(table, i, &section); i++)
        if (section.sh_type != SHT_NOBITS &&
            elf_table(file, names.sh_offset + section.sh_name, size, 1, &text) &&
            !memcmp(text.data, name, size) &&
            elf_table(file, section.sh_offset, section.sh_size, 1, &contents)) {
            *address = section.sh_addr;
            return contents;
        }
    return (struct bytes){0};
}

// note = name_size:u32 content_size:u32 type:u32 name padding content padding
struct bytes elf_build_id_in(struct bytes notes, uint64_t alignment)
{
    alignment = alignment == 8 ? 8 : 4;
    for (struct cursor c = cursor_at(notes, 0); cursor_left(&c);) {
        uint32_t name_size = cursor_u32(&c);
        uint32_t content_size = cursor_u32(&c);
        uint32_t type = cursor_u32(&c);
        struct bytes name = cursor_bytes(&c, name_size);
        cursor_skip(&c, -c.pos % alignment);
        struct bytes content = cursor_bytes(&c, content_size);
        if (content.size && type == NT_GNU_BUILD_ID && name.size == 4 &&
            !memcmp(name.data, "GNU", 4))
            return content;
        cursor_skip(&c, -c.pos % alignment);
    }
    return (struct bytes){0};
}
