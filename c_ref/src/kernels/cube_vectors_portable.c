/* The kernels of cube_vectors.h for any CPU. Compilers turn most of these loops into single instructions. */
#include "cube_strip.h"

#ifdef ASIM_VECTOR_KERNELS
#define VECTOR_BYTES 16
#define VECTOR_TARGET
#include "cube_designs.h"
#include "cube_scaling.h"

VECTORISED doubles half_of_floats(floats x, int half)
{
    doubles y = {x[2 * half], x[2 * half + 1]};
    return y;
}

VECTORISED doubles half_of_ints(ints x, int half)
{
    doubles y = {(double)x[2 * half], (double)x[2 * half + 1]};
    return y;
}

VECTORISED floats nearest_floats(doubles low, doubles high)
{
    floats y = {(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
    return y;
}

VECTORISED ints greater_ints(ints a, ints b) { return chosen(a > b, a, b); }
VECTORISED ints lesser_ints(ints a, ints b) { return chosen(a < b, a, b); }
VECTORISED shorts greater_shorts(shorts a, shorts b) { return (shorts)chosen((ints)(a > b), (ints)a, (ints)b); }
VECTORISED ints dot_products(ints a, ints b) { return (a >> 16) * (b >> 16) + (raised(a) >> 16) * (raised(b) >> 16); }
VECTORISED doubles greater_doubles(doubles a, doubles b) { return (doubles)chosen((ints)(a > b), (ints)a, (ints)b); }
VECTORISED bool any_of(ints conditions) { return (conditions[0] | conditions[1] | conditions[2] | conditions[3]) < 0; }

VECTORISED ints whole_ints(floats x, bool floors)
{
    ints whole = {(int32_t)x[0], (int32_t)x[1], (int32_t)x[2], (int32_t)x[3]};
    floats back = {(float)whole[0], (float)whole[1], (float)whole[2], (float)whole[3]};
    return floors ? whole + (back > x) : whole;
}

VECTORISED doubles whole_doubles(doubles x, bool floors)
{
    doubles whole = {(double)(int64_t)x[0], (double)(int64_t)x[1]}, ones = {1, 1};
    return floors ? whole - (doubles)((double_codes)(whole > x) & (double_codes)ones) : whole;
}

const asim_vector_kernels asim_portable_vectors = {
    {0, 2, pack_for_design, pack_for_design, multiply_by_design, NULL, NULL}, multiply_add};
#endif
