#include "format/demangle.h"

#include "base/buffer.h"

#define HAVE_DECL_BASENAME 1 // Or libiberty declares its own.
#include <libiberty/demangle.h>

static void append(const char *text, size_t length, void *buffer)
{
    buffer_append(buffer, text, length);
}

static bool demangle_with(struct buffer *text, const char *mangled, int options)
{
    text->count = 0;
    return cplus_demangle_v3_callback(mangled, options, append, text);
}

bool demangle_cxx(struct buffer *text, const char *mangled)
{
    return demangle_with(text, mangled, DMGL_PARAMS | DMGL_ANSI);
}

bool demangle_cxx_without_parameters(struct buffer *text, const char *mangled)
{
    return demangle_with(text, mangled, DMGL_ANSI);
}

bool demangle_rust_without_hashes(struct buffer *text, const char *mangled)
{
    text->count = 0;
    return rust_demangle_callback(mangled, 0, append, text);
}
