#include "binary/producer.h"

#include "binary/internal.h"

// A binary with more compilers than this is judged by the first ones.
enum { MAX_COMPILERS = 16 };

enum { GCC_READERS = 1 << COMPILER_GCC, LLVM_READERS = 1 << COMPILER_CLANG | 1 << COMPILER_RUSTC };

static const char *producer_of(const struct dwarf_unit *unit)
{
    const struct dwarf_unit *entries = dwarf_entries_of(unit);
    struct cursor c;
    struct dwarf_entry root;
    dwarf_entry_at(entries, entries->root, &c, &root);
    const char *producer = dwarf_string(entries, &root, FIELD_PRODUCER);
    return producer ? producer : "";
}

struct compiler binary_range_compiler(const struct function_range *range)
{
    const struct dwarf_unit *unit = ((const struct range_state *)range)->unit;
    return unit ? compiler_from_producer(producer_of(unit)) : (struct compiler){0};
}

struct compiler_share {
    struct compiler compiler;
    uint64_t code_size;
};

// The share of `compiler`, or an unused one; NULL if there is neither.
static struct compiler_share *share_of(struct compiler_share *shares, struct compiler compiler)
{
    for (size_t i = 0; i < MAX_COMPILERS; i++) {
        if (!shares[i].compiler.family)
            shares[i].compiler = compiler;
        if (!memcmp(&shares[i].compiler, &compiler, sizeof compiler))
            return &shares[i];
    }
    return NULL;
}

// Of those in `families`, which has a bit for each.
static struct compiler compiler_of_most_code(const struct binary *binary, unsigned families)
{
    struct compiler_share shares[MAX_COMPILERS] = {0};
    struct compiler_share *share = NULL;
    const struct compiler_share *largest = shares;
    const struct dwarf_unit *unit = NULL;
    for (size_t i = 0; i < binary->ranges.count; i++) {
        const struct range_state *state = &binary->ranges.items[i];
        if (state->unit != unit) {
            unit = state->unit;
            struct compiler compiler = binary_range_compiler(&state->range);
            share = families >> compiler.family & 1 ? share_of(shares, compiler) : NULL;
        }
        if (!share)
            continue;
        share->code_size += state->range.end - state->range.start;
        if (share->code_size > largest->code_size)
            largest = share;
    }
    return largest->compiler;
}

static struct bytes strings_of(const struct elf_file *elf, const char *section_name)
{
    const struct elf_section *section = elf_find_section(elf, section_name);
    return section ? terminated_strings(section->stored) : (struct bytes){0};
}

// The C library's start-up files put GCC in every binary, so any other compiler comes first.
static struct compiler compiler_of_comments(const struct elf_file *elf)
{
    struct bytes strings = strings_of(elf, ".comment");
    struct compiler found = {0};
    for (size_t at = 0; at < strings.size; at += strlen(string_at(strings, at)) + 1) {
        struct compiler compiler = compiler_from_producer(string_at(strings, at));
        if (compiler.family && (!found.family || found.family == COMPILER_GCC))
            found = compiler;
    }
    return found;
}

struct compiler binary_compiler(const struct binary *binary)
{
    struct compiler compiler = compiler_of_most_code(binary, GCC_READERS | LLVM_READERS);
    return compiler.family ? compiler : compiler_of_comments(&binary->elf);
}

struct compiler binary_compiler_reading(const struct binary *binary, bool gcc_format)
{
    struct compiler compiler =
        compiler_of_most_code(binary, gcc_format ? GCC_READERS : LLVM_READERS);
    return compiler.family ? compiler : binary_compiler(binary);
}

static enum profile_use use_in_flags(const char *flags)
{
    if (strstr(flags, " -fauto-profile") || strstr(flags, "profile-sample-use"))
        return BUILT_WITH_PROFILE;
    return strstr(flags, " -O") ? BUILT_WITHOUT_PROFILE : PROFILE_USE_UNKNOWN;
}

enum profile_use binary_profile_use(const struct binary *binary, enum compiler_family family)
{
    if (elf_find_section(&binary->elf, ".llvm_stats")) // Of -persist-profile-staleness.
        return BUILT_WITH_PROFILE;
    enum profile_use use = PROFILE_USE_UNKNOWN;
    struct bytes commands = strings_of(&binary->elf, ".GCC.command.line");
    for (size_t at = 0; at < commands.size; at += strlen(string_at(commands, at)) + 1)
        use = MAX(use, use_in_flags(string_at(commands, at)));
    // The flags of a library that another compiler built say nothing of the program's.
    for (size_t i = 0; i < binary->debug.dwarf.units.count; i++) {
        const char *producer = producer_of(&binary->debug.dwarf.units.items[i]);
        if (compiler_from_producer(producer).family == family)
            use = MAX(use, use_in_flags(producer));
    }
    return use;
}
