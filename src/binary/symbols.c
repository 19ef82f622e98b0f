// The executable sections, the symbols in them, and the rules for suffixes on names.
#include "binary/internal.h"

#include "base/sort.h"

static int compare_sections(const void *left, const void *right)
{
    const struct code_section *a = left;
    const struct code_section *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->name, b->name);
}

static struct error *list_sections(struct binary *binary)
{
    const struct elf_file *elf = &binary->elf;
    for (size_t i = 0; i < elf->sections.count; i++) {
        struct elf_section *section = &elf->sections.items[i];
        if (!elf_is_code(section) || !section->stored.size)
            continue;
        struct bytes code;
        TRY(elf_load_section(elf, section, &code));
        uint64_t start = section->header.sh_addr;
        if (start + code.size <= start)
            return elf_damaged(elf, section->name, 0, "its addresses are impossible");
        TRY_ALLOC(VEC_PUSH(&binary->sections, (struct code_section){start, start + code.size,
                                                                    section->name, code.data}));
    }
    VEC_SORT(&binary->sections, compare_sections);
    for (size_t i = 1; i < binary->sections.count; i++)
        if (binary->sections.items[i].start < binary->sections.items[i - 1].end)
            return elf_damaged(elf, binary->sections.items[i].name, 0,
                               "it overlaps another section of code");
    return NULL;
}

const struct code_section *section_at(const struct binary *binary, uint64_t address)
{
    const struct code_section *all = binary->sections.items;
    size_t count = COUNT_UP_TO(all, binary->sections.count, start, address);
    return count && address < all[count - 1].end ? &all[count - 1] : NULL;
}

// On AArch64, "$d" or "$d.N" starts data among the code, and "$x" ends it.
static bool marks_data(const struct binary *binary, const char *name)
{
    return binary->info.architecture == ARCHITECTURE_AARCH64 &&
           (!strcmp(name, "$d") || !strncmp(name, "$d.", 3));
}

static struct error *add_symbol(struct binary *binary, struct elf_symbol symbol, size_t order)
{
    if (!elf_is_code(symbol.section)) {
        if (symbol.type == STT_OBJECT && !strcmp(symbol.name, "__llvm_fs_discriminator__"))
            binary->info.flow_sensitive = true;
        if (!strncmp(symbol.name, "_ZTV", 4))
            TRY_ALLOC(VEC_PUSH(
                &binary->vtables,
                (struct vtable){symbol.address, symbol.address + symbol.size, symbol.name}));
        return NULL;
    }
    // Calls through the PLT count as leaving the binary.
    const struct code_section *section = section_at(binary, symbol.section->header.sh_addr);
    if (!section || !symbol.section->header.sh_size || symbol.address < section->start ||
        symbol.address > section->end || !strcmp(section->name, ".plt"))
        return NULL;
    TRY_ALLOC(
        VEC_PUSH(&binary->symbols, (struct code_symbol){
                                       .address = symbol.address,
                                       .size = MIN(symbol.size, section->end - symbol.address),
                                       .name = symbol.name,
                                       .section = (uint32_t)(section - binary->sections.items),
                                       .order = (uint32_t)order,
                                       .is_function = symbol.type == STT_FUNC,
                                       .marks_data = marks_data(binary, symbol.name),
                                   }));
    return NULL;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct code_symbol *a = left;
    const struct code_symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if (a->section != b->section) // One ends its section, and the other starts the next.
        return COMPARE(a->section, b->section);
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->order, b->order);
}

DEFINE_SORT(sort_symbols, struct code_symbol, compare_symbols)

static int compare_vtables(const void *left, const void *right)
{
    const struct vtable *a = left;
    const struct vtable *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->name, b->name);
}

struct error *index_symbols(struct binary *binary, const struct elf_file *elf)
{
    TRY(list_sections(binary));
    for (size_t i = 1; i < elf_symbol_count(elf); i++) {
        struct elf_symbol symbol = elf_symbol(elf, i);
        if (symbol.section)
            TRY(add_symbol(binary, symbol, i));
    }
    input_release(&elf->input, elf->symbols);
    sort_symbols(binary->symbols.items, binary->symbols.count);
    VEC_SORT(&binary->vtables, compare_vtables);
    return NULL;
}

static bool is_stubs(const struct binary *binary, const struct code_section *section)
{
    const struct range_state *ranges = binary->ranges.items;
    size_t before = COUNT_UP_TO(ranges, binary->ranges.count, range.start, section->end - 1);
    return !strncmp(section->name, ".plt", strlen(".plt")) &&
           !symbol_at(binary, section->end - 1) &&
           (!before || ranges[before - 1].range.end <= section->start);
}

void find_stubs(struct binary *binary)
{
    struct binary_info *info = &binary->info;
    for (size_t i = 0; i < binary->sections.count; i++) {
        const struct code_section *section = &binary->sections.items[i];
        if (is_stubs(binary, section)) {
            info->stubs_start = info->stubs_size ? info->stubs_start : section->start;
            info->stubs_size = section->end - info->stubs_start;
        } else if (info->stubs_size) {
            return;
        }
    }
}

struct code_symbol *symbol_at(const struct binary *binary, uint64_t address)
{
    struct code_symbol *all = binary->symbols.items;
    size_t count = COUNT_UP_TO(all, binary->symbols.count, address, address);
    if (!count || address >= binary->sections.items[all[count - 1].section].end)
        return NULL;
    return &all[count - 1];
}

uint64_t symbol_stop(const struct binary *binary, const struct code_symbol *symbol)
{
    uint64_t end = binary->sections.items[symbol->section].end;
    return symbol == &VEC_LAST(&binary->symbols) ? end : MIN(end, symbol[1].address);
}

const char *binary_vtable_at(const struct binary *binary, uint64_t address)
{
    const struct vtable *all = binary->vtables.items;
    size_t count = COUNT_UP_TO(all, binary->vtables.count, start, address);
    return count && address < all[count - 1].end ? all[count - 1].name : NULL;
}

// Cuts off each suffix in turn, if it is the last. One that ends in a dot is followed by a number.
static size_t length_without(const char *name, const char *const *suffixes, size_t count)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < count; i++) {
        const char *dot = memrchr(name, '.', length);
        if (!dot)
            break;
        size_t size = strlen(suffixes[i]);
        size_t end = suffixes[i][size - 1] == '.' ? (size_t)(dot - name) + 1 : length;
        if (end >= size && !memcmp(name + end - size, suffixes[i], size))
            length = end - size;
    }
    return length;
}

size_t canonical_length(const char *name)
{
    static const char *const suffixes[] = {".llvm.", ".part."};
    return length_without(name, suffixes, COUNT_OF(suffixes));
}

size_t source_name_length(const char *name)
{
    static const char *const suffixes[] = {".cleanup",    ".destroy",  ".resume", ".cold",
                                           ".warm",       ".llvm.",    ".part.",  ".isra.",
                                           ".constprop.", ".lto_priv."};
    return length_without(name, suffixes, COUNT_OF(suffixes));
}
