// Apart from demangle.c, so that the library, which needs no spellings, holds only one demangler.
#include "base/numbers.h"
#include "format/demangle.h"
#include "format/llvm_demangler.h"

// Where no demangler can read a name, what comes before the template arguments, which start at an
// I, still names the function: _ZN1A1fITn...E... is cut to _ZN1A1fE, and shown as A::f<...>.
static bool demangle_without_arguments(struct buffer *text, const struct name *name)
{
    enum { LONGEST_PREFIX = 1000 };
    if (strncmp(name->text, "_Z", 2) != 0)
        return false;
    char prefix[LONGEST_PREFIX + sizeof "E"];
    size_t length = MIN(name->length, LONGEST_PREFIX);
    memcpy(prefix, name->text, length);
    const char *ending = name->text[2] == 'N' ? "E" : "";
    while (length--) {
        if (name->text[length] != 'I')
            continue;
        memcpy(prefix + length, ending, strlen(ending) + 1);
        if (demangle_cxx_without_parameters(text, prefix)) {
            buffer_text(text, "<...>");
            return true;
        }
    }
    return false;
}

// Rust goes first, as its older names are valid C++ too.
static bool demangle_into(struct buffer *text, const struct name *name)
{
    return demangle_rust_without_hashes(text, name->text) || demangle_cxx(text, name->text) ||
           demangle_as_llvm(text, name->text) || demangle_without_arguments(text, name);
}

struct error *spellings_init(struct spellings *spellings, const struct names *names, bool demangle)
{
    spellings->by_id = (const struct name **)calloc(names->by_id.count + 1, sizeof(void *));
    TRY_ALLOC(spellings->by_id);
    struct buffer text = {0};
    bool failed = false;
    for (size_t id = 0; id < names->by_id.count && !failed; id++) {
        const struct name *name = names->by_id.items[id];
        if (demangle && demangle_into(&text, name))
            name = names_intern(&spellings->readable, text.items, text.count);
        spellings->by_id[id] = name;
        failed = !name || text.failed;
    }
    buffer_deinit(&text);
    TRY_ALLOC(!failed);
    return NULL;
}

void spellings_deinit(struct spellings *spellings)
{
    free((void *)spellings->by_id);
    names_deinit(&spellings->readable);
}
