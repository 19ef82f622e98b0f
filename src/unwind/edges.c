#include "unwind/edges.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

// The four addresses of two entries.
AVX2 static inline __m256i load_two(const struct branch *branches)
{
    return _mm256_loadu2_m128i((const void *)&branches[1], (const void *)&branches[0]);
}

// loaded_place() in the low half of each 64 bits.
AVX2 static inline __m256 places_of(struct loaded_code loaded, __m256i addresses)
{
    // The comparison is signed, so both sides have their top bit flipped.
    const uint64_t top_bit = UINT64_C(1) << 63;
    __m256i offsets =
        _mm256_sub_epi64(addresses, _mm256_set1_epi64x((int64_t)(loaded.start ^ top_bit)));
    __m256i inside =
        _mm256_cmpgt_epi64(_mm256_set1_epi64x((int64_t)(loaded.size ^ top_bit)), offsets);
    __m256i places = _mm256_add_epi64(offsets, _mm256_set1_epi64x(loaded.first));
    return _mm256_castsi256_ps(_mm256_blendv_epi8(_mm256_set1_epi64x(EXTERNAL), places, inside));
}

// Converts four entries at a time, and returns how many it did: none if any address is 0. It takes
// a twentieth or more off the time to read a recording.
AVX2 static size_t convert_by_fours(struct loaded_code loaded, const struct branch *branches,
                                    size_t count, struct edge *edges)
{
    __m256i zero = _mm256_setzero_si256(), blanks = zero;
    size_t done = 0;
    for (; done + 4 <= count; done += 4) {
        __m256i first = load_two(branches + done), second = load_two(branches + done + 2);
        blanks |= _mm256_cmpeq_epi64(first, zero) | _mm256_cmpeq_epi64(second, zero);
        __m256 mixed = _mm256_shuffle_ps(places_of(loaded, first), places_of(loaded, second),
                                         _MM_SHUFFLE(2, 0, 2, 0));
        _mm256_storeu_si256(
            (void *)(edges + done),
            _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), _MM_SHUFFLE(3, 1, 2, 0)));
    }
    return _mm256_testz_si256(blanks, blanks) ? done : 0;
}

// A stack goes in and out of the code, so one by one its frames cost mispredicted branches: up to
// a twentieth of the time to read a recording.
AVX2 static void convert_frames(struct loaded_code loaded, const uint64_t *frames, size_t count,
                                place *places)
{
    for (size_t done = 0; done < count; done += 4) {
        __m256i present = _mm256_cmpgt_epi64(_mm256_set1_epi64x((int64_t)(count - done)),
                                             _mm256_setr_epi64x(0, 1, 2, 3));
        __m256 wide =
            places_of(loaded, _mm256_maskload_epi64((const void *)(frames + done), present));
        __m256 narrow = _mm256_permutevar8x32_ps(wide, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0));
        _mm_storeu_ps((void *)(places + done), _mm256_castps256_ps128(narrow));
    }
}
#endif

void places_of_frames(struct loaded_code loaded, const uint64_t *frames, size_t count,
                      bool may_be_signed, place *places)
{
#ifdef __x86_64__
    if (!may_be_signed && __builtin_cpu_supports("avx2")) {
        convert_frames(loaded, frames, count, places);
        return;
    }
#endif
    for (size_t i = 0; i < roundup(count, 4); i++)
        places[i] =
            i < count ? loaded_return_place(loaded, frames[i], i && may_be_signed) : EXTERNAL;
}

void edges_of(struct loaded_code loaded, const struct branch *branches, size_t count,
              struct edge *edges)
{
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        done = convert_by_fours(loaded, branches, count, edges);
#endif
    for (; done < count; done++) {
        struct branch branch = branches[done];
        edges[done] =
            (struct edge){branch.from | branch.to ? loaded_place(loaded, branch.from) : NOWHERE,
                          loaded_place(loaded, branch.to)};
    }
}
