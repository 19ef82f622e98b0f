// Interned function names. Within one table, equal names are the same pointer.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

#include <stdatomic.h>
#include <stdint.h>

// Sets a function apart from those of its name in other source files: "scan.__file.lexer.c".
#define SOURCE_FILE_MARK ".__file."

struct name {
    _Atomic uint64_t known_guid; // Read it through name_guid().
    uint32_t id;                 // Dense, in order of arrival: never let it show in an output.
    uint32_t hash, length;
    bool guid_only; // The profile gave only the GUID, and `text` is that in decimal.
    char text[];    // NUL-terminated.
};

// A zeroed table is empty. One thread adds to it at a time; any may read a name that it was given.
struct names {
    struct arena arena;
    VEC(const struct name *) by_id;
    const struct name **slots;
    size_t mask;
};

// These find or add a name, and return NULL if memory ran out.
const struct name *names_intern(struct names *names, const char *text, size_t length);
const struct name *names_intern_guid(struct names *names, uint64_t guid);
const struct name *names_import(struct names *names, const struct name *foreign);

// NULL if the table has no such name.
const struct name *names_find_foreign(const struct names *names, const struct name *foreign);
const struct name *names_find(const struct names *names, const char *text, size_t length);

void names_deinit(struct names *names);

// LLVM's id for a function: the first 8 bytes of the MD5 of its name, little-endian.
uint64_t guid_of(const char *text, size_t length);
uint64_t name_guid(const struct name *name);

// The order of names in profiles: bare GUIDs first, by value, and then the rest bytewise.
int name_compare(const struct name *a, const struct name *b);
