/* The kernels of cube_vectors.h for AVX-512. */
#include "cube_strip.h"

#ifdef ASIM_X86_KERNELS
/* g++ 12 mistakes the undefined vectors in its own header for uninitialised ones. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>

#define VECTOR_BYTES 64
#define VECTOR_TARGET TARGET_AVX512
#include "cube_designs.h"
#include "cube_scaling.h"

VECTORISED __m256 half_of(__m512 x, int half)
{
    return half ? _mm512_extractf32x8_ps(x, 1) : _mm512_castps512_ps256(x);
}

VECTORISED doubles half_of_floats(floats x, int half) { return _mm512_cvtps_pd(half_of(x, half)); }
VECTORISED doubles half_of_ints(ints x, int half) { return _mm512_cvtepi32_pd((__m256i)half_of((__m512)x, half)); }

VECTORISED floats nearest_floats(doubles low, doubles high)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}

VECTORISED ints greater_ints(ints a, ints b) { return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }
VECTORISED ints lesser_ints(ints a, ints b) { return (ints)_mm512_min_epi32((__m512i)a, (__m512i)b); }
VECTORISED shorts greater_shorts(shorts a, shorts b) { return (shorts)_mm512_max_epi16((__m512i)a, (__m512i)b); }
VECTORISED ints dot_products(ints a, ints b) { return (ints)_mm512_madd_epi16((__m512i)a, (__m512i)b); }
VECTORISED doubles greater_doubles(doubles a, doubles b) { return _mm512_max_pd(a, b); }
VECTORISED bool any_of(ints conditions) { return _mm512_movepi32_mask((__m512i)conditions) != 0; }

VECTORISED ints whole_ints(floats x, bool floors)
{
    if (floors) return (ints)_mm512_cvt_roundps_epi32(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    return (ints)_mm512_cvttps_epi32(x);
}

VECTORISED doubles whole_doubles(doubles x, bool floors)
{
    return floors ? _mm512_roundscale_pd(x, _MM_FROUND_TO_NEG_INF) : _mm512_roundscale_pd(x, _MM_FROUND_TO_ZERO);
}

const asim_vector_kernels asim_avx512_vectors = {
    {0, 1, pack_for_design, pack_for_design, multiply_by_design, NULL, NULL}, multiply_add};
#endif
