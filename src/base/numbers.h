// Small arithmetic that every layer needs.
#pragma once

#include <stdint.h>
#include <sys/param.h> // MIN and MAX

// For what is small only once its arguments are known, and for functions that only prefetch: GCC
// takes those to do nothing, and removes their calls.
#define ALWAYS_INLINE __attribute__((always_inline)) inline

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// -1, 0 or 1, for comparison functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline void accumulate(uint64_t *sum, uint64_t amount)
{
    *sum = saturating_add(*sum, amount);
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

// Folds a word into a hash whose high and low bits are both usable.
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
