#include "record/own_tracing.h"

#include "base/numbers.h"
#include "base/span.h"
#include "elf/headers.h"

static struct bytes section(struct bytes file, const char *name)
{
    Elf64_Ehdr header;
    uint64_t address;
    if (elf_read_header(file, &header) != ELF_HEADER_SOUND)
        return (struct bytes){0};
    return elf_section_named(file, &header, name, &address);
}

static bool names_runtime(struct bytes text)
{
    static const char *const libraries[] = {"libasan.so", "liblsan.so", "libclang_rt.asan"};
    for (size_t i = 0; text.size && i < COUNT_OF(libraries); i++)
        if (span_contains(text, libraries[i]))
            return true;
    return false;
}

bool names_leak_checker(const char *library_path)
{
    return names_runtime((struct bytes){(const uint8_t *)library_path, strlen(library_path)});
}

// A linked-in copy is known by a message, which outlasts strip. That is sought in two parts, lest
// csprof be taken for one.
bool has_leak_checker(struct bytes file)
{
    static const char name[] = "LeakSanitizer";
    struct bytes rest = section(file, ".rodata");
    for (size_t at; rest.size && (at = span_find_text(rest, name)) != NOT_FOUND;) {
        rest = span_from(rest, at + strlen(name));
        if (span_starts_with(rest, " has encountered a fatal error"))
            return true;
    }
    return names_runtime(section(file, ".dynstr"));
}

// A linker may store a name as the end of a longer one, so the symbols themselves are read.
static bool imports(struct bytes file, const char *name)
{
    struct bytes symbols = section(file, ".dynsym"), names = section(file, ".dynstr");
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.data + at, sizeof symbol);
        struct cursor text = cursor_at(names, symbol.st_name);
        struct bytes found = cursor_string(&text);
        if (symbol.st_shndx == SHN_UNDEF && found.size && !strcmp((const char *)found.data, name))
            return true;
    }
    return false;
}

bool imports_ptrace(struct bytes file)
{
    return imports(file, "ptrace");
}

bool imports_prctl(struct bytes file)
{
    return imports(file, "prctl");
}

// A shell, which is known by its job control, only ever goes back to the user that started it.
bool may_change_user(struct bytes file)
{
    static const char *const setters[] = {"setuid", "seteuid", "setreuid", "setresuid"};
    for (size_t i = 0; i < COUNT_OF(setters); i++)
        if (imports(file, setters[i]))
            return !imports(file, "tcsetpgrp");
    return false;
}
