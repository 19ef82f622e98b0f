// Typed hash maps that keep their entries in one array, in order of insertion. An entry's index
// is therefore a small, lasting id for its key, and a map is walked as an array. Nothing is ever
// removed. A zeroed map is empty.
//
//     DEFINE_MAP(size_map, uint64_t, uint32_t)
//
//     struct size_map_entry *entry = size_map_put(&map, address); // NULL if memory ran out.
//     entry->value += length;                                     // A new value is zeroed.
//
// Keys are hashed and compared as bytes, so they must have no padding. Pointers to entries last
// until the next _put().
#pragma once

#include "base/numbers.h"
#include "base/vec.h"

#include <string.h>

// The open-addressed index of a map. A used slot holds its entry's index plus one in the bits of
// `mask`, and hash bits above them, which spare most comparisons of keys.
struct map_index {
    uint32_t *slots;
    uint32_t mask;
};

static ALWAYS_INLINE uint32_t map_hash(const void *key, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)key + at, MIN(size - at, 8));
        hash = hash_mix(hash, word);
    }
    return (uint32_t)hash;
}

// The slot of `key`, or the empty one where it belongs.
static ALWAYS_INLINE uint32_t *map_slot(const struct map_index *index, uint32_t hash,
                                        const void *key, size_t key_size, const void *entries,
                                        size_t entry_size)
{
    for (uint32_t at = hash & index->mask;; at = (at + 1) & index->mask) {
        uint32_t slot = index->slots[at];
        if (!slot)
            return &index->slots[at];
        if (((slot ^ hash) & ~index->mask) == 0 &&
            !memcmp((const char *)entries + ((slot & index->mask) - 1) * entry_size, key, key_size))
            return &index->slots[at];
    }
}

// The index of the first entry whose hash bits agree, or else 0.
static inline uint32_t map_likely_entry(const struct map_index *index, uint32_t hash)
{
    for (uint32_t at = hash & index->mask; index->slots[at]; at = (at + 1) & index->mask)
        if (((index->slots[at] ^ hash) & ~index->mask) == 0)
            return (index->slots[at] & index->mask) - 1;
    return 0;
}

// At least doubles the index, and enters the `count` entries again. So a map whose array was filled
// directly, with distinct keys, gets its index from the first _put().
bool map_grow(struct map_index *index, const void *entries, size_t count, size_t key_size,
              size_t entry_size);

#define DEFINE_MAP(map, key_type, value_type)                                                     \
    struct map##_entry {                                                                          \
        key_type key;                                                                             \
        value_type value;                                                                         \
    };                                                                                            \
    struct map {                                                                                  \
        struct map##_entry *items;                                                                \
        size_t count, capacity;                                                                   \
        struct map_index index;                                                                   \
    };                                                                                            \
    __attribute__((unused)) static inline struct map##_entry *map##_find(const struct map *m,     \
                                                                         key_type key)            \
    {                                                                                             \
        if (!m->count)                                                                            \
            return NULL;                                                                          \
        uint32_t slot = *map_slot(&m->index, map_hash(&key, sizeof key), &key, sizeof key,        \
                                  m->items, sizeof *m->items);                                    \
        return slot ? &m->items[(slot & m->index.mask) - 1] : NULL;                               \
    }                                                                                             \
    __attribute__((unused)) static inline struct map##_entry *map##_put(struct map *m,            \
                                                                        key_type key)             \
    {                                                                                             \
        if (m->count >= m->index.mask / 2 &&                                                      \
            !map_grow(&m->index, m->items, m->count, sizeof key, sizeof *m->items))               \
            return NULL;                                                                          \
        uint32_t hash = map_hash(&key, sizeof key);                                               \
        uint32_t *slot = map_slot(&m->index, hash, &key, sizeof key, m->items, sizeof *m->items); \
        if (!*slot) {                                                                             \
            if (!VEC_PUSH(m, (struct map##_entry){.key = key}))                                   \
                return NULL;                                                                      \
            *slot = (hash & ~m->index.mask) | (uint32_t)m->count;                                 \
        }                                                                                         \
        return &m->items[(*slot & m->index.mask) - 1];                                            \
    }                                                                                             \
    /* Two stages of fetching what a look-up will need; other work should follow each. */         \
    __attribute__((unused)) static ALWAYS_INLINE void map##_prefetch_slot(const struct map *m,    \
                                                                          key_type key)           \
    {                                                                                             \
        if (m->count)                                                                             \
            __builtin_prefetch(&m->index.slots[map_hash(&key, sizeof key) & m->index.mask]);      \
    }                                                                                             \
    __attribute__((unused)) static ALWAYS_INLINE void map##_prefetch_entry(const struct map *m,   \
                                                                           key_type key)          \
    {                                                                                             \
        if (m->count)                                                                             \
            __builtin_prefetch(                                                                   \
                &m->items[map_likely_entry(&m->index, map_hash(&key, sizeof key))]);              \
    }                                                                                             \
    /* Empties the map and keeps its memory. */                                                   \
    __attribute__((unused)) static inline void map##_clear(struct map *m)                         \
    {                                                                                             \
        if (m->count)                                                                             \
            memset(m->index.slots, 0, ((size_t)m->index.mask + 1) * sizeof *m->index.slots);      \
        m->count = 0;                                                                             \
    }                                                                                             \
    __attribute__((unused)) static inline void map##_deinit(struct map *m)                        \
    {                                                                                             \
        free(m->items);                                                                           \
        free(m->index.slots);                                                                     \
        *m = (struct map){0};                                                                     \
    }
