#include "dividing_x86.h"

#include "lanes.h"

#ifdef ASIM_X86_KERNELS
#include <immintrin.h>

/* No float16 is subnormal once it is widened. */
TARGET_AVX2 INLINED __m256 numerators_avx2(int32_t source, const void *x)
{
    if (source == ASIM_FLOAT16) return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)x));
    __m256i codes = source == ASIM_FLOAT32
                        ? _mm256_loadu_si256((const __m256i *)x)
                        : _mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)x)), 16);
    __m256i is_tiny = _mm256_cmpeq_epi32(codes & _mm256_set1_epi32(INFINITE_MAGNITUDE), _mm256_setzero_si256());
    return _mm256_castsi256_ps(codes & ~_mm256_srli_epi32(is_tiny, 1));
}

TARGET_AVX512 INLINED __m512 numerators_avx512(int32_t source, const void *x)
{
    const __mmask16 all = 0xFFFF; /* g++ 12 warns about the intrinsics that take no mask */
    if (source == ASIM_FLOAT16) return _mm512_maskz_cvtph_ps(all, _mm256_loadu_si256((const __m256i *)x));
    __m512i codes = source == ASIM_FLOAT32
                        ? _mm512_loadu_si512(x)
                        : _mm512_maskz_slli_epi32(
                              all, _mm512_maskz_cvtepu16_epi32(all, _mm256_loadu_si256((const __m256i *)x)), 16);
    __mmask16 is_tiny = _mm512_testn_epi32_mask(codes, _mm512_set1_epi32(INFINITE_MAGNITUDE));
    return _mm512_castsi512_ps(_mm512_mask_and_epi32(codes, is_tiny, codes, _mm512_set1_epi32(INT32_MIN)));
}

/* The division is in assembly, since -ffast-math approximates even its intrinsic. */
#define DIVIDING_LOOP(kernel, target, vector, broadcast)                                                              \
    target INLINED void divide_##kernel(int32_t source, int64_t blocks, int64_t cols, const void *x,                  \
                                        const void *scales, uint32_t *quotients)                                      \
    {                                                                                                                 \
        const int bytes = wide_float_bytes(source), lanes = sizeof(vector) / 4;                                       \
        for (int64_t block = 0; block < blocks; block++) {                                                            \
            vector scale = broadcast(as_float(lane_of(scales, block, 4))), quotient;                                  \
            for (int64_t at = block * cols; at < (block + 1) * cols; at += lanes) {                                   \
                fetch_ahead(x, (at + blocks * cols) * bytes);                                                         \
                vector numerator = numerators_##kernel(source, input_at(x, at, bytes));                               \
                __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=x"(quotient) : "x"(numerator), "x"(scale));              \
                memcpy(quotients + at, &quotient, sizeof quotient);                                                   \
            }                                                                                                         \
        }                                                                                                             \
    }                                                                                                                 \
                                                                                                                      \
    target void asim_divide_##kernel(int32_t source, int64_t blocks, int64_t cols, const void *x, const void *scales, \
                                     uint32_t *quotients)                                                             \
    {                                                                                                                 \
        if (source == ASIM_FLOAT16) divide_##kernel(ASIM_FLOAT16, blocks, cols, x, scales, quotients);                \
        else if (source == ASIM_BFLOAT16) divide_##kernel(ASIM_BFLOAT16, blocks, cols, x, scales, quotients);         \
        else divide_##kernel(ASIM_FLOAT32, blocks, cols, x, scales, quotients);                                       \
    }

DIVIDING_LOOP(avx2, TARGET_AVX2, __m256, _mm256_set1_ps)
DIVIDING_LOOP(avx512, TARGET_AVX512, __m512, _mm512_set1_ps)

#endif
