#include "fit/stems.h"

#include "base/numbers.h"
#include "format/demangle.h"
#include "profile/lookup_names.h"

#define UNIQUE_MARK ".__uniq."

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

size_t key_length(const char *name)
{
    const char *promoted = strstr(name, ".llvm.");
    return MIN(lookup_length(name), promoted ? (size_t)(promoted - name) : SIZE_MAX);
}

bool is_copy_name(const char *name)
{
    static const char *const marks[] = {".llvm.", ".lto_priv.", ".isra.", ".constprop.",
                                        ".specialized."};
    const char *suffix = name + key_length(name);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (starts_with(suffix, marks[i]))
            return !strstr(suffix, ".cold") && !strstr(suffix, ".part.");
    return false;
}

const char *unique_suffix(const char *name)
{
    return strstr(name, UNIQUE_MARK);
}

bool stem_of(const char *name, struct buffer *stem)
{
    if (demangle_rust_without_hashes(stem, name))
        return true;
    const char *suffix = unique_suffix(name);
    stem->count = 0;
    buffer_append(stem, name, suffix ? (size_t)(suffix - name) : strlen(name));
    if (suffix) {
        const char *number = suffix + strlen(UNIQUE_MARK);
        buffer_text(stem, number + strspn(number, "0123456789"));
    }
    return suffix;
}

// After the last "::" that is in no brackets.
static const char *last_component(const char *text)
{
    const char *start = text;
    size_t depth = 0;
    for (; *text && !starts_with(start, "operator"); text++) {
        if (strchr("<({[", *text))
            depth++;
        else if (depth && strchr(">)}]", *text))
            depth--;
        else if (!depth && starts_with(text, "::"))
            start = ++text + 1;
    }
    return start;
}

void identifier_of(const char *name, struct buffer *word)
{
    struct buffer readable = {0};
    const char *start = last_component(
        demangle_cxx_without_parameters(&readable, name) ? buffer_string(&readable) : name);
    word->count = 0;
    buffer_append(word, start,
                  starts_with(start, "operator") ? strlen("operator") : strcspn(start, "<([. "));
    word->failed |= readable.failed;
    buffer_deinit(&readable);
}
