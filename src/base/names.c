#include "base/names.h"

#include "base/numbers.h"
#include "base/pages.h"

#include <inttypes.h>
#include <md5.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_MASK = 255 };

struct spelling {
    const char *text;
    size_t length;
    uint32_t hash;
    bool guid_only;
};

static struct spelling spell(const char *text, size_t length, bool guid_only)
{
    return (struct spelling){text, length, (uint32_t)XXH3_64bits(text, length), guid_only};
}

static bool is_spelled(const struct name *name, struct spelling s)
{
    return name->hash == s.hash && name->length == s.length && name->guid_only == s.guid_only &&
           (!s.length || !memcmp(name->text, s.text, s.length));
}

static const struct name **slot_of(const struct names *names, struct spelling s)
{
    size_t at = s.hash & names->mask;
    while (names->slots[at] && !is_spelled(names->slots[at], s))
        at = (at + 1) & names->mask;
    return &names->slots[at];
}

static bool grow(struct names *names)
{
    size_t mask = names->mask ? names->mask * 2 + 1 : FIRST_MASK;
    const struct name **slots = zeroed_table(mask + 1, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < names->by_id.count; i++) {
        size_t at = names->by_id.items[i]->hash & mask;
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = names->by_id.items[i];
    }
    free(names->slots);
    names->slots = slots;
    names->mask = mask;
    return true;
}

static const struct name *intern(struct names *names, struct spelling s, uint64_t known_guid)
{
    if (s.length > UINT32_MAX || (names->by_id.count >= names->mask / 2 && !grow(names)))
        return NULL;
    const struct name **slot = slot_of(names, s);
    if (*slot)
        return *slot;
    struct name *name = arena_alloc(&names->arena, 1, sizeof *name + s.length + 1);
    if (!name || !VEC_PUSH(&names->by_id, name))
        return NULL;
    atomic_init(&name->known_guid, known_guid);
    name->id = (uint32_t)names->by_id.count - 1;
    name->hash = s.hash;
    name->length = (uint32_t)s.length;
    name->guid_only = s.guid_only;
    if (s.length)
        memcpy(name->text, s.text, s.length);
    return *slot = name;
}

const struct name *names_intern(struct names *names, const char *text, size_t length)
{
    return intern(names, spell(text, length, false), 0);
}

const struct name *names_intern_guid(struct names *names, uint64_t guid)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, guid);
    return intern(names, spell(digits, (size_t)length, true), guid);
}

const struct name *names_import(struct names *names, const struct name *foreign)
{
    struct spelling s = {foreign->text, foreign->length, foreign->hash, foreign->guid_only};
    return intern(names, s, atomic_load_explicit(&foreign->known_guid, memory_order_relaxed));
}

const struct name *names_find_foreign(const struct names *names, const struct name *foreign)
{
    struct spelling s = {foreign->text, foreign->length, foreign->hash, foreign->guid_only};
    return names->slots ? *slot_of(names, s) : NULL;
}

const struct name *names_find(const struct names *names, const char *text, size_t length)
{
    return names->slots ? *slot_of(names, spell(text, length, false)) : NULL;
}

void names_deinit(struct names *names)
{
    arena_deinit(&names->arena);
    VEC_FREE(&names->by_id);
    free(names->slots);
    *names = (struct names){0};
}

uint64_t guid_of(const char *text, size_t length)
{
    MD5_CTX state;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&state);
    MD5Update(&state, (const uint8_t *)text, length);
    MD5Final(digest, &state);
    uint64_t guid;
    memcpy(&guid, digest, sizeof guid);
    return guid;
}

// Most names never need their MD5, so it is computed on demand. Racing threads store the same.
uint64_t name_guid(const struct name *name)
{
    uint64_t guid = atomic_load_explicit(&name->known_guid, memory_order_relaxed);
    if (!guid && !name->guid_only) {
        guid = guid_of(name->text, name->length);
        atomic_store_explicit(&((struct name *)name)->known_guid, guid, memory_order_relaxed);
    }
    return guid;
}

int name_compare(const struct name *a, const struct name *b)
{
    if (a == b)
        return 0;
    if (a->guid_only != b->guid_only)
        return a->guid_only ? -1 : 1;
    if (a->guid_only)
        return COMPARE(name_guid(a), name_guid(b));
    int order = memcmp(a->text, b->text, MIN(a->length, b->length));
    return order ? order : COMPARE(a->length, b->length);
}
