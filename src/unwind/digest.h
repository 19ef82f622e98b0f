// 128 bits that stand for a stack or a whole sample. They are the NH hash of UMAC (Black and
// others, 1999): the words are taken in pairs, each is added to a key of its position, and the
// pairs' products are summed. Two inputs of one length agree for one choice of keys in 2^64.
//
// It costs one multiplication for each branch entry, and passes over the entries' flags, which hold
// cycle counts that no two samples share.
#pragma once

#include "base/numbers.h"
#include "trace/trace.h"

enum { DIGEST_PAIRS = 32 }; // Between two foldings.

struct digest {
    uint64_t low, high;
};

struct digest_keys {
    struct digest pairs[DIGEST_PAIRS], carried, other;
};

static inline struct digest next_digest_key(uint64_t *state)
{
    uint64_t low = hash_mix(*state, 1);
    return (struct digest){low, *state = hash_mix(low, 2)};
}

static inline void digest_keys_init(struct digest_keys *keys)
{
    uint64_t state = 0;
    keys->carried = next_digest_key(&state);
    keys->other = next_digest_key(&state);
    for (size_t i = 0; i < DIGEST_PAIRS; i++)
        keys->pairs[i] = next_digest_key(&state);
}

static inline __uint128_t digest_product(struct digest key, uint64_t first, uint64_t second)
{
    return (__uint128_t)(first + key.low) * (second + key.high);
}

static inline struct digest digest_of_sum(__uint128_t sum)
{
    return (struct digest){(uint64_t)sum, (uint64_t)(sum >> 64)};
}

static inline struct digest digest_pair(const struct digest_keys *keys, struct digest so_far,
                                        uint64_t first, uint64_t second)
{
    return digest_of_sum(digest_product(keys->carried, so_far.low, so_far.high) +
                         digest_product(keys->other, first, second));
}

// Adds `count` pairs of words, which start `stride` words apart.
static inline struct digest digest_pairs(const struct digest_keys *keys, struct digest so_far,
                                         const uint64_t *words, size_t count, size_t stride)
{
    for (size_t first = 0; first < count; first += DIGEST_PAIRS) {
        __uint128_t sum = digest_product(keys->carried, so_far.low, so_far.high);
        const uint64_t *pair = words + first * stride;
#pragma GCC unroll 4
        for (size_t i = 0; i < MIN(count - first, DIGEST_PAIRS); i++, pair += stride)
            sum += digest_product(keys->pairs[i], pair[0], pair[1]);
        so_far = digest_of_sum(sum);
    }
    return so_far;
}

static inline struct digest digest_addresses(const struct digest_keys *keys, struct digest so_far,
                                             const uint64_t *addresses, size_t count)
{
    so_far = digest_pair(keys, so_far, count, count % 2 ? addresses[count - 1] : 0);
    return digest_pairs(keys, so_far, addresses, count / 2, 2);
}

// The caller adds the count.
static inline struct digest digest_branches(const struct digest_keys *keys, struct digest so_far,
                                            const struct branch *branches, size_t count)
{
    return digest_pairs(keys, so_far, (const uint64_t *)branches, count,
                        sizeof *branches / sizeof(uint64_t));
}
