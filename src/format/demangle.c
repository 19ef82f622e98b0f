#include "format/demangle.h"

#include "base/buffer.h"

#define HAVE_DECL_BASENAME 1 // Or libiberty declares its own.
#include <libiberty/demangle.h>

static void append(const char *text, size_t length, void *buffer)
{
    buffer_append(buffer, text, length);
}

// Rust goes first, as its older names are valid C++ too.
static bool demangle_into(struct buffer *text, const struct name *name)
{
    text->count = 0;
    if (rust_demangle_callback(name->text, 0, append, text))
        return true;
    text->count = 0;
    return cplus_demangle_v3_callback(name->text, DMGL_PARAMS | DMGL_ANSI, append, text);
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
