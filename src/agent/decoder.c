// The file is the one that csprof itself runs with, so it is trusted as far as a loader would.
#include "agent/decoder.h"

#include "base/numbers.h"
#include "burst/system.h"
#include "elf/headers.h"

#include <fcntl.h>
#include <sys/mman.h>

#define FUNCTIONS(X)                 \
    X(ZydisDecoderDecodeInstruction) \
    X(ZydisDecoderDecodeOperands)    \
    X(ZydisDecoderInit)              \
    X(ZydisGetVersion)               \
    X(ZydisISASetGetString)          \
    X(ZydisMnemonicGetString)        \
    X(ZydisRegisterGetClass)         \
    X(ZydisRegisterGetId)            \
    X(ZydisRegisterGetLargestEnclosing)

// What the burst calls is a jump to the copy.
#define DEFINE_JUMP(name)                                                               \
    __attribute__((used)) static uint64_t address_of_##name;                            \
    __asm__(".pushsection .text; .globl " #name "; .hidden " #name "; " #name ": jmp *" \
            "address_of_" #name "(%rip); .popsection");
FUNCTIONS(DEFINE_JUMP)

struct library {
    struct bytes file;
    Elf64_Ehdr header;
    uint64_t base;
    struct bytes symbols, names;
};

static struct bytes section(const struct library *library, const char *name)
{
    uint64_t address;
    return elf_section_named(library->file, &library->header, name, &address);
}

static bool map_segments(struct library *library, long fd)
{
    struct bytes table;
    Elf64_Phdr part;
    uint64_t size = 0;
    elf_segment_table(library->file, &library->header, &table);
    for (size_t i = 0; elf_segment_at(table, i, &part); i++)
        size = MAX(size, part.p_vaddr + part.p_memsz);
    long base =
        SYSTEM_CALL(mmap, 0, (long)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    library->base = (uint64_t)base;
    for (size_t i = 0; base >= 0 && elf_segment_at(table, i, &part); i++) {
        long start = base + (long)part.p_vaddr, slack = start % PAGE;
        if (part.p_type != PT_LOAD)
            continue;
        if (part.p_flags & PF_W)
            memcpy((void *)start, library->file.data + part.p_offset, part.p_filesz);
        else if (SYSTEM_CALL(mmap, start - slack, (long)part.p_filesz + slack,
                             part.p_flags & PF_X ? PROT_READ | PROT_EXEC : PROT_READ,
                             MAP_PRIVATE | MAP_FIXED, fd, (long)part.p_offset - slack) < 0)
            return false;
    }
    return base >= 0;
}

static _Noreturn void fail(void)
{
    __builtin_trap();
}

// 0 if the agent has no such function.
static uint64_t import(const char *name)
{
    if (!strcmp(name, "memcpy") || !strcmp(name, "__memcpy_chk"))
        return (uint64_t)memcpy;
    if (!strcmp(name, "memset") || !strcmp(name, "__memset_chk"))
        return (uint64_t)memset;
    if (!strcmp(name, "strlen"))
        return (uint64_t)strlen;
    return !strcmp(name, "__assert_fail") || !strcmp(name, "__stack_chk_fail") ? (uint64_t)fail : 0;
}

static const char *name_of(const struct library *library, const Elf64_Sym *symbol)
{
    return (const char *)library->names.data + symbol->st_name;
}

static bool relocate(const struct library *library, struct bytes table)
{
    const Elf64_Rela *entries = (const Elf64_Rela *)table.data;
    for (size_t i = 0; i < table.size / sizeof *entries; i++) {
        const Elf64_Sym *symbol =
            (const Elf64_Sym *)library->symbols.data + ELF64_R_SYM(entries[i].r_info);
        uint64_t type = ELF64_R_TYPE(entries[i].r_info), value = library->base + symbol->st_value;
        if (type != R_X86_64_RELATIVE && type != R_X86_64_64 && type != R_X86_64_GLOB_DAT &&
            type != R_X86_64_JUMP_SLOT)
            return false;
        if (type != R_X86_64_RELATIVE && symbol->st_shndx == SHN_UNDEF) {
            value = import(name_of(library, symbol));
            if (!value && ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
                return false;
        }
        *(uint64_t *)(library->base + entries[i].r_offset) = value + (uint64_t)entries[i].r_addend;
    }
    return true;
}

// An even entry is a word's address. An odd one has a bit for each of the next 63 words.
static void relocate_packed(const struct library *library, struct bytes table)
{
    uint64_t *next = (uint64_t *)library->base;
    for (struct cursor c = cursor_at(table, 0); cursor_left(&c);) {
        uint64_t entry = cursor_u64(&c);
        if (entry % 2 == 0) {
            next = (uint64_t *)(library->base + entry);
            *next++ += library->base;
            continue;
        }
        for (int bit = 1; bit < 64; bit++, next++)
            if (entry >> bit & 1)
                *next += library->base;
    }
}

static uint64_t find(const struct library *library, const char *name)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)library->symbols.data;
    for (size_t i = 0; i < library->symbols.size / sizeof *symbols; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(name_of(library, &symbols[i]), name))
            return library->base + symbols[i].st_value;
    return 0;
}

static bool link_library(struct library *library, long fd)
{
    if (elf_read_header(library->file, &library->header) != ELF_HEADER_SOUND)
        return false;
    library->symbols = section(library, ".dynsym");
    library->names = section(library, ".dynstr");
    if (!library->symbols.size || !map_segments(library, fd) ||
        !relocate(library, section(library, ".rela.dyn")) ||
        !relocate(library, section(library, ".rela.plt")))
        return false;
    relocate_packed(library, section(library, ".relr.dyn"));
    bool found_all = true;
#define FIND(name) found_all &= (address_of_##name = find(library, #name)) != 0;
    FUNCTIONS(FIND)
    return found_all;
}

bool decoder_load(const char *path)
{
    long fd = SYSTEM_CALL(openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    long size = SYSTEM_CALL(lseek, fd, 0, SEEK_END);
    long file = SYSTEM_CALL(mmap, 0, size, PROT_READ, MAP_PRIVATE, fd);
    struct library library = {.file = {(const uint8_t *)file, (size_t)size}};
    bool linked = file >= 0 && link_library(&library, fd);
    if (file >= 0)
        SYSTEM_CALL(munmap, file, size);
    SYSTEM_CALL(close, fd);
    return linked;
}
