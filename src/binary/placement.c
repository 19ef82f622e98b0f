// From where a binary lies in a running system to its link-time addresses.
#include "binary/internal.h"
#include "elf/module.h"

enum { SMALLEST_PAGE = 4096 };

static bool is_code_segment(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

static bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

void describe_placement(struct binary *binary)
{
    const struct elf_file *elf = &binary->elf;
    struct binary_info *info = &binary->info;
    info->position_independent = elf->header.e_type != ET_EXEC;
    if (elf->header.e_type == ET_REL) {
        info->kind = BINARY_MODULE;
        info->is_plain_object = !elf_find_section(elf, ".modinfo");
        info->first_page = info->first_code_page = MODULE_BASE;
        return;
    }
    for (size_t i = elf->segments.count; i--;) {
        const Elf64_Phdr *segment = &elf->segments.items[i];
        uint64_t page = segment->p_vaddr / SMALLEST_PAGE * SMALLEST_PAGE;
        if (segment->p_type == PT_LOAD && page)
            info->first_page = page;
        info->is_executable |= !info->position_independent || segment->p_type == PT_INTERP;
        if (is_code_segment(segment))
            info->first_code_page = page;
    }
    info->kind = is_kernel_address(info->first_code_page) ? BINARY_KERNEL : BINARY_PROGRAM;
}

// Segments can share a page of the file, so a mapping is taken for the one that it overlaps most.
bool binary_load_bias(const struct binary *binary, uint64_t address, uint64_t size, uint64_t offset,
                      uint64_t *bias)
{
    if (binary->info.kind == BINARY_MODULE) {
        *bias = address - MODULE_BASE;
        return true;
    }
    uint64_t largest_overlap = 0;
    for (size_t i = 0; i < binary->elf.segments.count; i++) {
        const Elf64_Phdr *segment = &binary->elf.segments.items[i];
        uint64_t start = MAX(offset, segment->p_offset);
        uint64_t end =
            MIN(saturating_add(offset, size), saturating_add(segment->p_offset, segment->p_filesz));
        if (is_code_segment(segment) && start < end && end - start > largest_overlap) {
            largest_overlap = end - start;
            *bias = (address - offset) - (segment->p_vaddr - segment->p_offset);
        }
    }
    return largest_overlap;
}

// perf ends the mapping's name with a symbol, and puts that symbol's run-time address in the
// offset field; old versions start the mapping itself at 0. The kernel moves by whole pages.
uint64_t binary_kernel_bias(const struct binary *binary, const char *mapping_name, uint64_t address,
                            uint64_t offset)
{
    const char *bracket = strrchr(mapping_name, ']');
    const char *anchor = bracket && bracket[1] ? bracket + 1 : "_text";
    uint64_t anchor_address = is_kernel_address(address) || !offset ? address : offset;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct code_symbol *symbol = &binary->symbols.items[i];
        if ((anchor_address - symbol->address) % SMALLEST_PAGE == 0 &&
            !strcmp(symbol->name, anchor))
            return anchor_address - symbol->address;
    }
    return anchor_address - binary->info.first_code_page;
}
