/* The kernels of cube_vectors.h for AVX2. */
#include "cube_strip.h"

#ifdef ASIM_X86_KERNELS
#include <immintrin.h>

#define VECTOR_BYTES 32
#define VECTOR_TARGET TARGET_AVX2
#include "cube_designs.h"
#include "cube_scaling.h"

VECTORISED __m128 half_of(__m256 x, int half) { return half ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x); }
VECTORISED doubles half_of_floats(floats x, int half) { return _mm256_cvtps_pd(half_of(x, half)); }
VECTORISED doubles half_of_ints(ints x, int half) { return _mm256_cvtepi32_pd((__m128i)half_of((__m256)x, half)); }

VECTORISED floats nearest_floats(doubles low, doubles high)
{
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm256_cvtpd_ps(low)), _mm256_cvtpd_ps(high), 1);
}

VECTORISED ints greater_ints(ints a, ints b) { return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
VECTORISED ints lesser_ints(ints a, ints b) { return (ints)_mm256_min_epi32((__m256i)a, (__m256i)b); }
VECTORISED shorts greater_shorts(shorts a, shorts b) { return (shorts)_mm256_max_epi16((__m256i)a, (__m256i)b); }
VECTORISED ints dot_products(ints a, ints b) { return (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b); }
VECTORISED doubles greater_doubles(doubles a, doubles b) { return _mm256_max_pd(a, b); }
VECTORISED bool any_of(ints conditions) { return _mm256_movemask_ps((__m256)conditions) != 0; }

VECTORISED ints whole_ints(floats x, bool floors)
{
    if (floors) x = _mm256_floor_ps(x);
    return (ints)_mm256_cvttps_epi32(x);
}

VECTORISED doubles whole_doubles(doubles x, bool floors)
{
    return floors ? _mm256_floor_pd(x) : _mm256_round_pd(x, _MM_FROUND_TO_ZERO);
}

const asim_vector_kernels asim_avx2_vectors = {
    {0, 1, pack_for_design, pack_for_design, multiply_by_design, NULL, NULL}, multiply_add};
#endif
