/* The host's floats serve only for correctly rounded operations, which setup.py keeps from being fused. */
#include "drawing.h"

#include "kernels/host_floats.h"
#include "kernels/lanes.h"

/* Defines a function as one loop, on the widest vectors that the host has. */
#define DRAWING_LOOP(name, parameters, arguments, statement)                               \
    FOR_EACH_KERNEL(name##_loop, parameters, for (int64_t i = 0; i < count; i++) statement); \
    void asimpy_##name parameters                                                          \
    {                                                                                      \
        host_float_state callers = borrow_host_floats();                                   \
        name##_loop[asim_has_kernel(ASIM_KERNEL_AVX512) + asim_has_kernel(ASIM_KERNEL_AVX2)] arguments; \
        return_host_floats(callers);                                                       \
    }

#define FROM(type) int64_t count, const uint64_t *RESTRICT x, type *RESTRICT y

/* SplitMix64 (Steele, Lea and Flood, 2014), whose state at any index is one multiplication away. */
INLINED uint64_t random_bits(uint64_t key, uint64_t index)
{
    uint64_t state = key + (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    state = (state ^ state >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    state = (state ^ state >> 27) * UINT64_C(0x94D049BB133111EB);
    return state ^ state >> 31;
}

/* The top bit is the sign, and the low 52 pick an odd multiple of 2^-54 as the tail's probability. */
INLINED double normal(uint64_t bits, const double *pieces, int64_t first_knot, int within_bits)
{
    double odd = (double)(int64_t)low_bits(bits << 1 | 1, 53);
    uint64_t tail = as_wide_code(odd) - (UINT64_C(54) << 52), within = tail << (64 - within_bits) >> 12;
    int64_t piece = (int64_t)(tail >> within_bits) - first_knot;
    double magnitude = pieces[2 * piece] + pieces[2 * piece + 1] * (as_double(within | as_wide_code(1)) - 1);
    return as_double(as_wide_code(magnitude) ^ (bits & ~(uint64_t)INT64_MAX));
}

INLINED uint64_t counted(uint64_t steps, int64_t floor, uint64_t are_negative, uint64_t flips)
{
    uint64_t is_below = steps >> 63;
    return ((is_below ? 0 - steps : steps) + (uint64_t)floor) | ((is_below | are_negative) ^ flips) << 63;
}

INLINED uint32_t nearest_float32(uint64_t code)
{
    const int64_t largest = INT64_C(0x47EFFFFFE0000000);
    code = (code & ~(uint64_t)INT64_MAX) | (uint64_t)min_of((int64_t)(code & INT64_MAX), largest);
    if (HAS_HOST_FLOATS) return as_code((float)as_double(code));
    return (uint32_t)asim_nearest_code(&asim_float32, asim_decode(asim_format_of(ASIM_FLOAT64), code));
}

/* Floor plus ceiling is even on a multiple of half a last place, and odd between two. */
INLINED int64_t table_index(uint64_t code, int shift, int64_t least, int64_t greatest)
{
    int64_t above = clamped((int64_t)(code & INT64_MAX), least, greatest) - least;
    return 2 * ((above >> shift) + ((above + (INT64_C(1) << shift) - 1) >> shift)) + (int64_t)(code >> 63);
}

DRAWING_LOOP(bits, (FROM(uint64_t), uint64_t key), (count, x, y, key), y[i] = random_bits(key, x[i]))

DRAWING_LOOP(below, (FROM(uint64_t), uint64_t key, const uint64_t *RESTRICT bounds, int bound_stride),
             (count, x, y, key, bounds, bound_stride),
             y[i] = high_product(random_bits(key, x[i]), bound_stride ? bounds[i] : bounds[0]))

DRAWING_LOOP(chance, (FROM(uint8_t), uint64_t key, uint64_t threshold), (count, x, y, key, threshold),
             y[i] = random_bits(key, x[i]) >> 11 < threshold)

DRAWING_LOOP(normal, (FROM(double), const double *RESTRICT pieces, int64_t first_knot, int within_bits),
             (count, x, y, pieces, first_knot, within_bits), y[i] = normal(x[i], pieces, first_knot, within_bits))

DRAWING_LOOP(counted, (FROM(uint64_t), int64_t first, int64_t floor, int are_negative, const uint8_t *RESTRICT flips),
             (count, x, y, first, floor, are_negative, flips),
             y[i] = counted(x[i] + (uint64_t)first, floor, (uint64_t)are_negative, flips ? flips[i] : 0))

DRAWING_LOOP(nearest_float32, (FROM(uint32_t)), (count, x, y), y[i] = nearest_float32(x[i]))

/* In two loops, since the first vectorizes only without the second. */
INLINED void look_up_group(FROM(uint16_t), int shift, int64_t least, int64_t greatest, const uint32_t *RESTRICT table)
{
    int64_t indexes[GROUP];
    for (int64_t i = 0; i < count; i++) indexes[i] = table_index(x[i], shift, least, greatest);
    for (int64_t i = 0; i < count; i++) y[i] = (uint16_t)table[indexes[i]];
}

DRAWING_LOOP(look_up, (FROM(uint16_t), int shift, int64_t least, int64_t greatest, const uint32_t *RESTRICT table),
             (count, x, y, shift, least, greatest, table),
             {
                 look_up_group(min_of(count - i, GROUP), x + i, y + i, shift, least, greatest, table);
                 i += GROUP - 1;
             })
