#include "format/demangle.h"

#include "base/buffer.h"
#include "base/numbers.h"

#define HAVE_DECL_BASENAME 1 // Or libiberty declares its own.
#include <libiberty/demangle.h>

static void append(const char *text, size_t length, void *buffer)
{
    buffer_append(buffer, text, length);
}

static bool demangle_cxx(struct buffer *text, const char *mangled, int options)
{
    text->count = 0;
    return cplus_demangle_v3_callback(mangled, options, append, text);
}

bool demangle_cxx_without_parameters(struct buffer *text, const char *mangled)
{
    return demangle_cxx(text, mangled, DMGL_ANSI);
}

bool demangle_rust_without_hashes(struct buffer *text, const char *mangled)
{
    text->count = 0;
    return rust_demangle_callback(mangled, 0, append, text);
}

// libiberty gives up on very long names, and on how Clang 18 and later mangle constrained template
// parameters. What comes before the template arguments, which start at an I, still names the
// function: _ZN1A1fITn...E... is cut to _ZN1A1fE, and shown as A::f<...>.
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
        if (demangle_cxx(text, prefix, DMGL_ANSI)) {
            buffer_text(text, "<...>");
            return true;
        }
    }
    return false;
}

// Rust goes first, as its older names are valid C++ too.
static bool demangle_into(struct buffer *text, const struct name *name)
{
    return demangle_rust_without_hashes(text, name->text) ||
           demangle_cxx(text, name->text, DMGL_PARAMS | DMGL_ANSI) ||
           demangle_without_arguments(text, name);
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
