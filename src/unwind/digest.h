// 128 bits that stand for a list of places. They are the NH hash of UMAC (Black and others, 1999):
// the words are taken in pairs, each is added to a key of its position, and the pairs' products are
// summed. Two lists of one length agree for one choice of keys in 2^64, and four places cost one
// multiplication.
#pragma once

#include "base/numbers.h"
#include "unwind/code.h"

#include <string.h>

enum {
    PLACES_IN_PAIR = 4,
    DIGEST_PAIRS = 64, // After these, the sum so far counts as one more pair.
};

struct digest {
    uint64_t low, high;
};

struct digest_keys {
    struct digest carried, pairs[DIGEST_PAIRS];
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
    for (size_t i = 0; i < DIGEST_PAIRS; i++)
        keys->pairs[i] = next_digest_key(&state);
}

static inline __uint128_t digest_product(struct digest key, struct digest pair)
{
    return (__uint128_t)(pair.low + key.low) * (pair.high + key.high);
}

// `count` is a multiple of PLACES_IN_PAIR, and `start` must tell lists of other lengths apart.
static inline struct digest digest_places(const struct digest_keys *keys, struct digest start,
                                          const place *places, size_t count)
{
    for (size_t left = count / PLACES_IN_PAIR; left; left -= MIN(left, DIGEST_PAIRS)) {
        __uint128_t sum = digest_product(keys->carried, start);
#pragma GCC unroll 4
        for (size_t i = 0; i < MIN(left, DIGEST_PAIRS); i++, places += PLACES_IN_PAIR) {
            struct digest pair;
            memcpy(&pair, places, sizeof pair);
            sum += digest_product(keys->pairs[i], pair);
        }
        start = (struct digest){(uint64_t)sum, (uint64_t)(sum >> 64)};
    }
    return start;
}
