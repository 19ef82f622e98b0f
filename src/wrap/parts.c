#include "wrap/parts.h"

#include "base/numbers.h"
#include "base/span.h"

// In the order of a recipe's name. The flags for probes and lines are in compiler/recipes.def.
static const struct recipe_part parts[] = {
    {PART_PROBES, COMPILER_CLANG, "probes", "", "", NULL},
    // Clang lays blocks out in this way by itself only for probes.
    {PART_LINES, COMPILER_CLANG, "lines", "", "", "-enable-ext-tsp-block-placement"},
    {PART_LINES, COMPILER_GCC, "lines", "", "", NULL},
    {PART_LINES, COMPILER_RUSTC, "lines", "", "", NULL},
    {PART_NO_CONTEXTS, COMPILER_UNKNOWN, "nocontexts", "", "", NULL},
    {PART_LTO, COMPILER_CLANG, "thinlto", "-flto=thin", "", NULL},
    {PART_LTO, COMPILER_GCC, "lto", "-flto=auto", "", NULL},
    {PART_LTO, COMPILER_RUSTC, "lto", "-Cembed-bitcode=yes -Ccodegen-units=1", "-Clto=fat", NULL},
    // GCC keeps the small limits of -O2 even for calls that a sampling profile shows to be hot.
    {PART_INLINE, COMPILER_GCC, "inline",
     "--param=max-inline-insns-auto=80 --param=max-inline-insns-single=200", "", NULL},
    {PART_SECOND_ROUND, COMPILER_UNKNOWN, "round2", "", "", NULL},
    {PART_BOLT, COMPILER_CLANG, "bolt", "", "-Wl,--emit-relocs", NULL},
    {PART_BOLT, COMPILER_GCC, "bolt", "", "-Wl,--emit-relocs", NULL},
    {PART_BOLT, COMPILER_RUSTC, "bolt", "", "-Clink-arg=-Wl,--emit-relocs", NULL},
};

const struct recipe_part *next_part(const struct recipe_part *part, unsigned set,
                                    enum compiler_family family)
{
    for (part = part ? part + 1 : parts; part < parts + COUNT_OF(parts); part++)
        if (part->bit & set && (!part->family || part->family == family))
            return part;
    return NULL;
}

void append_recipe_name(struct buffer *text, unsigned set, enum compiler_family family)
{
    const char *separator = "";
    for (const struct recipe_part *part = NULL; (part = next_part(part, set, family));) {
        buffer_printf(text, "%s%s", separator, part->name);
        separator = "+";
    }
    if (!set)
        buffer_text(text, "plain");
}

bool parts_named(struct bytes name, enum compiler_family family, unsigned *set)
{
    *set = 0;
    if (span_is_like(name, "plain"))
        return true;
    do {
        struct bytes word = span_first(name, MIN(span_find(name, '+'), name.size));
        const struct recipe_part *part = next_part(NULL, ~0U, family);
        while (part && !span_is_like(word, part->name))
            part = next_part(part, ~0U, family);
        if (!part)
            return false;
        *set |= part->bit;
        name = span_from(name, word.size);
    } while (span_take(&name, "+"));
    return true;
}
