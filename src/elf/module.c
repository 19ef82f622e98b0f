#include "elf/module.h"

#include "base/numbers.h"

enum { LARGEST_PAGE = 64 << 10 };

// A relocation replaces `width` bits, `shift` bits up in a little-endian word of `size` bytes.
// Those not listed here are of data addresses, which we never read.
static const struct relocation_form {
    uint16_t machine, type;
    uint8_t size, shift, width;
    uint8_t unit; // Of a distance from the word itself; 0 for an absolute value.
} relocation_forms[] = {
    {EM_X86_64, R_X86_64_32, 4, 0, 32, 0},         {EM_X86_64, R_X86_64_64, 8, 0, 64, 0},
    {EM_X86_64, R_X86_64_PC32, 4, 0, 32, 1},       {EM_X86_64, R_X86_64_PLT32, 4, 0, 32, 1},
    {EM_AARCH64, R_AARCH64_ABS32, 4, 0, 32, 0},    {EM_AARCH64, R_AARCH64_ABS64, 8, 0, 64, 0},
    {EM_AARCH64, R_AARCH64_CALL26, 4, 0, 26, 4},   {EM_AARCH64, R_AARCH64_JUMP26, 4, 0, 26, 4},
    {EM_AARCH64, R_AARCH64_CONDBR19, 4, 5, 19, 4}, {EM_AARCH64, R_AARCH64_TSTBR14, 4, 5, 14, 4},
};

static uint64_t place_code(struct elf_file *elf, uint64_t address, bool initialization)
{
    for (size_t i = 0; i < elf->sections.count; i++) {
        struct elf_section *section = &elf->sections.items[i];
        if (!elf_is_code(section) || !strncmp(section->name, ".init", 5) != initialization)
            continue;
        uint64_t alignment = MAX(section->header.sh_addralign, 1);
        section->header.sh_addr = roundup(address, alignment);
        address = section->header.sh_addr + section->header.sh_size;
    }
    return address;
}

// The loader puts code first, in the order of the section headers. It keeps initialization code
// somewhere else and soon frees it; we put that below the base, where no mapping reaches.
void module_lay_out(struct elf_file *elf)
{
    uint64_t initialization_size = place_code(elf, 0, true);
    place_code(elf, MODULE_BASE - roundup(initialization_size, LARGEST_PAGE), true);
    place_code(elf, MODULE_BASE, false);
}

static const struct relocation_form *form_of(const struct elf_file *elf, uint64_t type)
{
    for (size_t i = 0; i < COUNT_OF(relocation_forms); i++)
        if (relocation_forms[i].machine == elf->header.e_machine &&
            relocation_forms[i].type == type)
            return &relocation_forms[i];
    return NULL;
}

static void patch(uint8_t *place, const struct relocation_form *form, uint64_t value)
{
    uint64_t mask = UINT64_MAX >> (64 - form->width) << form->shift;
    uint64_t word = 0;
    memcpy(&word, place, form->size);
    word = (word & ~mask) | (value << form->shift & mask);
    memcpy(place, &word, form->size);
}

struct error *module_relocate(const struct elf_file *elf, const struct elf_section *section,
                              uint8_t *contents, size_t size)
{
    struct bytes table = section->relocations->stored;
    for (size_t at = 0; table.size - at >= sizeof(Elf64_Rela); at += sizeof(Elf64_Rela)) {
        Elf64_Rela relocation;
        memcpy(&relocation, table.data + at, sizeof relocation);
        const struct relocation_form *form = form_of(elf, ELF64_R_TYPE(relocation.r_info));
        if (!form)
            continue;
        size_t symbol = ELF64_R_SYM(relocation.r_info);
        if (saturating_add(relocation.r_offset, form->size) > size ||
            symbol >= elf_symbol_count(elf))
            return elf_damaged(elf, section->relocations->name, at,
                               "a relocation's place or symbol does not exist");
        uint64_t value = elf_symbol(elf, symbol).address + (uint64_t)relocation.r_addend;
        if (form->unit)
            value = (value - section->header.sh_addr - relocation.r_offset) / form->unit;
        patch(contents + relocation.r_offset, form, value);
    }
    return NULL;
}
