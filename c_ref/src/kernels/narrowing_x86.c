/* The AVX2 and AVX-512 forms of narrowing_x86.h, and the few operations in which they differ. */
#include "hifloat8_lanes.h"

#ifdef ASIM_X86_KERNELS
#include <immintrin.h>

/* table:       sixteen bytes, in each 128-bit lane
 * lower_quads: the lower 64 bits of each lane of a, then of b; upper_quads likewise
 * where_less:  for each signed byte, a < b ? yes : no
 * in_order:    undoes what packing four vectors lane by lane does to their order
 * store:       if it `streams`, the address is aligned, and its line need not be read into the cache first */

void asim_end_streaming(void) { _mm_sfence(); }

typedef __m256i vector_avx2;

TARGET_AVX2 INLINED __m256i table_avx2(__m128i bytes) { return _mm256_broadcastsi128_si256(bytes); }
TARGET_AVX2 INLINED __m256i lower_quads_avx2(__m256i a, __m256i b) { return _mm256_unpacklo_epi64(a, b); }
TARGET_AVX2 INLINED __m256i upper_quads_avx2(__m256i a, __m256i b) { return _mm256_unpackhi_epi64(a, b); }

TARGET_AVX2 INLINED void store_avx2(void *y, __m256i bytes, bool streams)
{
    (void)streams; /* half a line at a time, it is slower */
    memcpy(y, &bytes, sizeof bytes);
}

TARGET_AVX2 INLINED __m256i where_less_avx2(__m256i a, __m256i b, __m256i yes, __m256i no)
{
    __m256i is_less = _mm256_cmpgt_epi8(b, a);
    return (is_less & yes) | (~is_less & no);
}

TARGET_AVX2 INLINED __m256i in_order_avx2(__m256i bytes)
{
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

#define VECTOR_BYTES 32
#define TARGET TARGET_AVX2
#define SIZED(name) name##_avx2
#define MM(name) _mm256_##name
#include "narrowing_x86.h"

/* Full masks stand in for the plain intrinsics, about which g++ 12 warns. */
typedef __m512i vector_avx512;

TARGET_AVX512 INLINED __m512i table_avx512(__m128i bytes) { return _mm512_maskz_broadcast_i32x4(0xFFFF, bytes); }

TARGET_AVX512 INLINED void store_avx512(void *y, __m512i bytes, bool streams)
{
    if (streams) _mm512_stream_si512((__m512i *)y, bytes);
    else memcpy(y, &bytes, sizeof bytes);
}

TARGET_AVX512 INLINED __m512i lower_quads_avx512(__m512i a, __m512i b)
{
    return _mm512_maskz_unpacklo_epi64(0xFF, a, b);
}

TARGET_AVX512 INLINED __m512i upper_quads_avx512(__m512i a, __m512i b)
{
    return _mm512_maskz_unpackhi_epi64(0xFF, a, b);
}

TARGET_AVX512 INLINED __m512i where_less_avx512(__m512i a, __m512i b, __m512i yes, __m512i no)
{
    return _mm512_mask_blend_epi8(_mm512_cmplt_epi8_mask(a, b), no, yes);
}

TARGET_AVX512 INLINED __m512i in_order_avx512(__m512i bytes)
{
    __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_maskz_permutexvar_epi32(0xFFFF, order, bytes);
}

#define VECTOR_BYTES 64
#define TARGET TARGET_AVX512
#define SIZED(name) name##_avx512
#define MM(name) _mm512_##name
#include "narrowing_x86.h"

#endif
