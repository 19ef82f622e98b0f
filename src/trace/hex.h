// Hexadecimal numbers, which are most of the text of `perf script`. Each function that reads
// one needs 16 readable bytes at `text`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The digit's value, or 16 if it is none.
static inline unsigned hex_digit(char c)
{
    unsigned decimal = (unsigned)c - '0', letter = ((unsigned)c | 0x20) - 'a';
    return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 16;
}

// Reads 16 bytes as a number, in which a blank counts as 0 and any other stray byte spoils only its
// own digit. Returns a bit for each byte that is a digit, and one in `*blanks` for each blank.
static inline unsigned hex_scan(const char *text, uint64_t *value, unsigned *blanks)
{
#ifdef __SSE2__
    __m128i bytes = _mm_loadu_si128((const void *)text);
    // Each addition moves the wanted range to the bottom of the signed bytes.
    __m128i decimals =
        _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - '0')), _mm_set1_epi8(-128 + 10));
    __m128i lower = _mm_or_si128(bytes, _mm_set1_epi8(0x20));
    __m128i letters =
        _mm_cmplt_epi8(_mm_add_epi8(lower, _mm_set1_epi8(128 - 'a')), _mm_set1_epi8(-128 + 6));
    __m128i digits = _mm_add_epi8(_mm_and_si128(bytes, _mm_set1_epi8(0x0f)),
                                  _mm_and_si128(letters, _mm_set1_epi8(9)));
    // In each pair, the first digit goes above the second.
    __m128i pairs = _mm_srli_epi16(_mm_or_si128(digits, _mm_slli_epi16(digits, 12)), 8);
    *value = __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)));
    *blanks = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(' ')));
    return (unsigned)_mm_movemask_epi8(_mm_or_si128(decimals, letters));
#else
    unsigned digits = 0;
    *value = *blanks = 0;
    for (unsigned i = 0; i < 16; i++) {
        *value = *value << 4 | hex_digit(text[i]) % 16;
        *blanks |= (unsigned)(text[i] == ' ') << i;
        digits |= (unsigned)(hex_digit(text[i]) < 16) << i;
    }
    return digits;
#endif
}

// Reads up to 16 digits of either case, and returns how many. With none, `*value` means nothing.
static inline unsigned hex_prefix(const char *text, uint64_t *value)
{
    unsigned blanks, count = (unsigned)__builtin_ctz(~hex_scan(text, value, &blanks));
    *value >>= -4 * count & 63;
    return count;
}

// Reads what "%16lx" prints, or returns false.
static inline bool hex_padded(const char *text, uint64_t *value)
{
    unsigned blanks, digits = hex_scan(text, value, &blanks);
    return (digits | blanks) == 0xffff && (digits & -digits) == blanks + 1;
}
