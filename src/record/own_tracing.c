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

bool imports_ptrace(struct bytes file)
{
    static const char name[] = "\0ptrace";
    struct bytes names = section(file, ".dynstr");
    return names.size && memmem(names.data, names.size, name, sizeof name);
}
