#include "compiler/compiler.h"

#include "base/numbers.h"
#include "base/span.h"

static const struct compiler_recipe recipes[] = {
#define RECIPE(family, major, minor, ...) {{COMPILER_##family, major, minor}, __VA_ARGS__},
#include "compiler/recipes.def"
#undef RECIPE
};

const struct compiler_recipe *compiler_recipe(struct compiler compiler)
{
    for (size_t i = COUNT_OF(recipes); i--;) {
        struct compiler since = recipes[i].since;
        if (since.family == compiler.family &&
            (since.major == compiler.major ? since.minor <= compiler.minor
                                           : since.major < compiler.major))
            return &recipes[i];
    }
    return NULL;
}

const char *compiler_name(enum compiler_family family)
{
    static const char *const names[] = {
        [COMPILER_CLANG] = "Clang", [COMPILER_GCC] = "GCC", [COMPILER_RUSTC] = "rustc"};
    return names[family];
}

// Takes the version from the first word that starts like "12.2".
static struct compiler with_version(enum compiler_family family, const char *text)
{
    for (; text; text = strchr(text, ' ')) {
        text += strspn(text, " ");
        struct bytes word = {(const uint8_t *)text, strcspn(text, " ")};
        uint64_t major;
        uint64_t minor;
        if (span_take_number(&word, &major) && span_take(&word, ".") &&
            span_take_number(&word, &minor))
            return (struct compiler){family, (unsigned)major, (unsigned)minor};
    }
    return (struct compiler){0};
}

//     clang LLVM (rustc version 1.95.0 (59807616e 2026-04-14))
//     Debian clang version 22.1.8 (1~deb12u1)
//     GNU C++17 12.2.0 -mtune=generic -g -O2
//     GCC: (Debian 12.2.0-14) 12.2.0
struct compiler compiler_from_producer(const char *producer)
{
    struct bytes text = {(const uint8_t *)producer, strlen(producer)};
    if (span_starts_with(text, "GNU ") && !span_starts_with(text, "GNU AS "))
        return with_version(COMPILER_GCC, producer);
    if (span_starts_with(text, "GCC: "))
        return with_version(COMPILER_GCC, strstr(producer, ") "));
    // rustc calls itself Clang too.
    const char *rustc = strstr(producer, "rustc version ");
    return rustc ? with_version(COMPILER_RUSTC, rustc)
                 : with_version(COMPILER_CLANG, strstr(producer, "clang version "));
}

//     rustc 1.95.0 (59807616e 2026-04-14)
//     Debian clang version 22.1.8 (1~deb12u1)
//     cc (Debian 12.2.0-14) 12.2.0
//     Copyright (C) 2022 Free Software Foundation, Inc.
struct compiler compiler_from_banner(const char *banner)
{
    if (span_starts_with(span_of(banner), "rustc "))
        return with_version(COMPILER_RUSTC, banner);
    if (strstr(banner, "Free Software Foundation"))
        return with_version(COMPILER_GCC, strstr(banner, ") "));
    return compiler_from_producer(banner);
}
