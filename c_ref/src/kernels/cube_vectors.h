/* Arithmetic on the compiler's vectors, for the kernels that are written once and compiled for each instruction set.
 *
 * A file cube_vectors_*.c defines VECTOR_BYTES and VECTOR_TARGET, includes this one, and supplies the few operations
 * that C has no operator for. A cast between vectors keeps their bits. Callers have borrowed the host's floats. */
#ifndef ASIM_KERNELS_CUBE_VECTORS_H
#define ASIM_KERNELS_CUBE_VECTORS_H

#include "cube_floats.h"

#define VECTORISED INLINED VECTOR_TARGET

typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t float_codes __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t double_codes __attribute__((vector_size(VECTOR_BYTES)));

/* A vector of floats takes two of doubles, its halves. */
enum { WIDTH = VECTOR_BYTES / 4, HALVES = 2, DOUBLE_FRACTION_BITS = 52, DOUBLE_EXPONENT_BIAS = 1023 };

/* ---- What each instruction set supplies ---- */

VECTORISED doubles half_of_floats(floats x, int half);
VECTORISED doubles half_of_ints(ints x, int half);
VECTORISED floats nearest_floats(doubles low, doubles high);
VECTORISED ints greater_ints(ints a, ints b);
VECTORISED ints lesser_ints(ints a, ints b);
VECTORISED shorts greater_shorts(shorts a, shorts b);
VECTORISED doubles greater_doubles(doubles a, doubles b);
VECTORISED bool any_of(ints conditions); /* by their signs */
/* Of the two shorts in each word. */
VECTORISED ints dot_products(ints a, ints b);
/* To a whole number, toward -inf or toward zero. It fits int32, and int64. */
VECTORISED ints whole_ints(floats x, bool floors);
VECTORISED doubles whole_doubles(doubles x, bool floors);

/* ---- What follows from those ---- */

/* Hides where a value came from, so that no compiler flag can regroup or fuse the operations around it. */
#ifdef __x86_64__
#define SEAL(vector) __asm__("" : "+v"(vector))
#else
#define SEAL(vector) __asm__("" : "+w"(vector))
#endif

VECTORISED ints load_ints(const void *words)
{
    ints x;
    memcpy(&x, words, sizeof x);
    return x;
}

VECTORISED floats load_floats(const void *words) { return (floats)load_ints(words); }
VECTORISED void store_ints(void *words, ints x) { memcpy(words, &x, sizeof x); }

VECTORISED ints repeated(int32_t word)
{
    ints zeros = {0};
    return zeros + word;
}

VECTORISED ints chosen(ints conditions, ints if_so, ints if_not)
{
    return (conditions & if_so) | (~conditions & if_not);
}

/* The low short of each word becomes its high one. */
VECTORISED ints raised(ints x) { return (ints)((float_codes)x << 16); }

/* What is added to a double's code to multiply it by 2^exponent. */
INLINED uint64_t binades(int exponent) { return (uint64_t)exponent << DOUBLE_FRACTION_BITS; }

/* The value of the leading bit, or 0. */
VECTORISED doubles lead_of(doubles x) { return (doubles)((double_codes)x & binades(2 * DOUBLE_EXPONENT_BIAS + 1)); }

VECTORISED doubles sealed(doubles x)
{
    SEAL(x);
    return x;
}

/* A number as the nearest double, and the rest. */
typedef struct {
    doubles high, low;
} double_pair;

/* Knuth's TwoSum, which is exact. */
VECTORISED double_pair exact_sum(doubles a, doubles b)
{
    a = sealed(a);
    b = sealed(b);
    doubles sum = sealed(a + b), from_b = sealed(sum - a), from_a = sealed(sum - from_b);
    double_pair pair = {sum, sealed(sealed(a - from_a) + sealed(b - from_b))};
    return pair;
}

/* Rounded to odd, which leaves any later rounding to 51 bits or fewer correct. */
VECTORISED doubles odd_double(double_pair x)
{
    double_codes high = (double_codes)x.high, is_inexact = (double_codes)(x.low != 0.0) >> 63;
    return (doubles)((high - ((high ^ (double_codes)x.low) >> 63 & is_inexact)) | is_inexact);
}

#endif
