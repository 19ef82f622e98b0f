// Hexadecimal numbers, which are most of the text of `perf script`.
#pragma once

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The digit's value, or 16 or more if it is none.
static inline unsigned hex_digit(char c)
{
    unsigned decimal = (unsigned)c - '0', letter = ((unsigned)c | 0x20) - 'a';
    return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 16;
}

// Reads up to 16 digits of either case, and returns how many. With none, `*value` means nothing.
// 16 bytes must be readable at `text`.
static inline unsigned hex_prefix(const char *text, uint64_t *value)
{
#ifdef __SSE2__
    __m128i bytes = _mm_loadu_si128((const void *)text);
    // Each addition moves the wanted range to the bottom of the signed bytes.
    __m128i decimals =
        _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - '0')), _mm_set1_epi8(-128 + 10));
    __m128i lower = _mm_or_si128(bytes, _mm_set1_epi8(0x20));
    __m128i letters =
        _mm_cmplt_epi8(_mm_add_epi8(lower, _mm_set1_epi8(128 - 'a')), _mm_set1_epi8(-128 + 6));
    unsigned count =
        (unsigned)__builtin_ctz(~(unsigned)_mm_movemask_epi8(_mm_or_si128(decimals, letters)));

    __m128i digits = _mm_add_epi8(_mm_and_si128(bytes, _mm_set1_epi8(0x0f)),
                                  _mm_and_si128(letters, _mm_set1_epi8(9)));
    // In each pair, the first digit goes above the second.
    __m128i pairs = _mm_srli_epi16(_mm_or_si128(digits, _mm_slli_epi16(digits, 12)), 8);
    uint64_t all = __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)));
    *value = all >> (-4 * count & 63);
    return count;
#else
    unsigned count = 0;
    for (*value = 0; count < 16 && hex_digit(text[count]) < 16; count++)
        *value = *value << 4 | hex_digit(text[count]);
    return count;
#endif
}
