#include "profile/lookup_names.h"

#include "base/numbers.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

// Where the first suffix of a part starts; NULL if there is none.
static const char *part_suffix(const char *name)
{
    static const char *const suffixes[] = {".resume",       ".destroy", ".cleanup",
                                           ".cold.",        ".llvm.",   ".part.",
                                           ".specialized.", ".noalloc", ".memprof."};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (starts_with(dot, suffixes[i]))
                return dot;
    return NULL;
}

// Such a name ends with "17h", a hash of 16 digits and "E".
bool is_dotted_rust_name(const char *name)
{
    enum { HASH_LENGTH = 20 };
    size_t length = strlen(name);
    return starts_with(name, "_ZN") && length > HASH_LENGTH && name[length - 1] == 'E' &&
           starts_with(name + length - HASH_LENGTH, "17h") && strchr(name, '.');
}

bool is_unique_name(const char *name)
{
    return strstr(name, ".__uniq.");
}

size_t lookup_length(const char *name)
{
    const char *end = strchr(name, '.');
    if (end && is_unique_name(end))
        end = part_suffix(end);
    return !end || end == name || is_dotted_rust_name(name) ? strlen(name) : (size_t)(end - name);
}

bool is_part_name(const char *name)
{
    return part_suffix(name) == name + lookup_length(name);
}

bool is_ambiguous_name(const char *name)
{
    return starts_with(name, "__cxx_global_var_init") || starts_with(name, "__tls_init");
}
