#include "binary/gcc_symbols.h"

#include "binary/internal.h"

#include <ctype.h>

#define HAVE_DECL_BASENAME 1 // Or libiberty declares its own.
#include <libiberty/demangle.h>

// The length without a final `.WORD` or `.WORD.NUMBER`, if the word is one of GCC's late ones.
static size_t without_late_suffix(const char *symbol, size_t length)
{
    static const char *const words[] = {".isra", ".constprop", ".lto_priv",
                                        ".part", ".cold",      ".localalias"};
    size_t end = length;
    while (end && isdigit((unsigned char)symbol[end - 1]))
        end--;
    end = end && end < length && symbol[end - 1] == '.' ? end - 1 : length;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t size = strlen(words[i]);
        if (end > size && !memcmp(symbol + end - size, words[i], size))
            return end - size;
    }
    return length;
}

size_t gcc_original_length(const char *symbol)
{
    size_t length = strlen(symbol);
    for (size_t shorter; (shorter = without_late_suffix(symbol, length)) < length;)
        length = shorter;
    return length;
}

static bool is_mangled(const char *name)
{
    return !strncmp(name, "_Z", 2);
}

// Aliases, and functions that were folded for their equal code, share an address.
static unsigned likeness(const char *symbol, const char *described)
{
    enum { UNLIKE, MANGLED, HOLDS_NAME, SAME };
    size_t stem = strcspn(described, ".");
    if (strcspn(symbol, ".") == stem && !memcmp(symbol, described, stem))
        return SAME;
    if (!is_mangled(symbol))
        return UNLIKE;
    described += *described == '~';
    return memmem(symbol, strlen(symbol), described, strcspn(described, "<")) ? HOLDS_NAME
                                                                              : MANGLED;
}

// Of equals the last by name is taken, which is a constructor's base variant.
const char *gcc_symbol_at(const struct binary *binary, uint64_t address, const char *described)
{
    const struct code_symbol *symbols = binary->symbols.items;
    const char *best = NULL;
    unsigned best_likeness = 0;
    size_t count = COUNT_UP_TO(symbols, binary->symbols.count, address, address);
    while (count-- && symbols[count].address == address) {
        unsigned score = symbols[count].is_function ? likeness(symbols[count].name, described) : 0;
        if (score > best_likeness) {
            best = symbols[count].name;
            best_likeness = score;
        }
    }
    return best;
}

static unsigned structor_kind(const char *symbol)
{
    unsigned kind = is_gnu_v3_mangled_ctor(symbol);
    return kind ? kind : is_gnu_v3_mangled_dtor(symbol);
}

// Names and template arguments may hold the same two characters, so the demangler says which digit
// it is: the one that changes the kind.
static void set_variant(char *symbol, enum structor_variant variant)
{
    unsigned kind = structor_kind(symbol);
    for (char *at = symbol; (at = strpbrk(at, "CD"));) {
        at += 1 + (at[1] == 'I'); // An inherited constructor.
        char was = *at;
        if (was < '0' || was > '4')
            continue;
        *at = (char)variant;
        unsigned changed = structor_kind(symbol);
        if (changed && changed != kind)
            return;
        *at = was;
    }
}

const struct name *gcc_structor_variant(struct binary *binary, const struct name *name,
                                        enum structor_variant variant)
{
    enum { LONGEST = 8192 }; // The demangler takes stack in proportion to the length.
    if (!is_mangled(name->text) || name->length > LONGEST || !structor_kind(name->text))
        return name;
    char *text = strdup(name->text);
    if (!text)
        return NULL;
    set_variant(text, variant);
    name = binary_intern(binary, text, name->length);
    free(text);
    return name;
}
