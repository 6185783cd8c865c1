/* A quotient of two float32 numbers that is rounded to double precision first rounds to the same float32. So does a
 * fused sum that is rounded to odd there. Each such value passes through an integer operation that the compiler cannot
 * see through, or -ffast-math could narrow the first and approximate it, and drop the error terms of the second.
 * AVX2 and AVX-512 have an instruction for each, which assembly keeps from the compiler too. */
#include "float_lanes.h"

static const volatile uint64_t unknown_zero = 0;

INLINED double hidden(double value, uint64_t zero) { return as_double(as_wide_code(value) ^ zero); }

INLINED uint32_t quotient(uint32_t a, uint32_t b, uint64_t zero)
{
    return as_code((float)hidden(hidden(as_float(a), zero) / as_float(b), zero));
}

/* The product is exact. Knuth's two-sum gives what the addition loses. */
INLINED uint32_t fused(uint32_t a, uint32_t b, uint32_t c, uint64_t zero)
{
    const uint64_t infinite = UINT64_C(0x7FF) << 52;
    double left = hidden(hidden(as_float(a), zero) * as_float(b), zero), right = hidden(as_float(c), zero);
    double sum = hidden(left + right, zero), left_part = hidden(sum - right, zero);
    double right_part = hidden(sum - left_part, zero);
    uint64_t lost = as_wide_code(hidden(left - left_part, zero) + hidden(right - right_part, zero));
    uint64_t code = as_wide_code(sum);
    uint64_t is_inexact = ((lost & INT64_MAX) + INT64_MAX) >> 63 & ((code & infinite) - infinite) >> 63;
    return as_code((float)as_double((code - ((code ^ lost) >> 63 & is_inexact)) | is_inexact));
}

#define LANES const uint32_t *RESTRICT
#define PARAMETERS (int64_t count, LANES a, LANES b, LANES c, uint32_t *RESTRICT y)
#define BODY(result) \
    uint64_t zero = unknown_zero; (void)zero; (void)c; FOR_EACH_LANE(i, count) y[i] = result
#define ARITHMETIC_LOOP(name, result) FOR_EACH_KERNEL(name, PARAMETERS, BODY(result))

ARITHMETIC_LOOP(multiply, as_code(as_float(a[i]) * as_float(b[i])));
ARITHMETIC_LOOP(add, as_code(as_float(a[i]) + as_float(b[i])));
ARITHMETIC_LOOP(move_toward_zero, as_divider_gives(ASIM_DIVIDER_TOWARD_ZERO, a[i], b[i], y[i]));
ARITHMETIC_LOOP(move_below, as_divider_gives(ASIM_DIVIDER_ULP_BELOW, a[i], b[i], y[i]));
ARITHMETIC_LOOP(move_above, as_divider_gives(ASIM_DIVIDER_ULP_ABOVE, a[i], b[i], y[i]));

#define X86_LOOP(name, target, lanes, addends, instruction)                     \
    OUTLINED target void name PARAMETERS                                        \
    {                                                                           \
        float __attribute__((vector_size(4 * lanes))) left, right, addend;      \
        (void)c;                                                                \
        for (int64_t at = 0; at < count; at += lanes) {                         \
            memcpy(&left, a + at, sizeof left);                                 \
            memcpy(&right, b + at, sizeof right);                               \
            memcpy(&addend, addends + at, sizeof addend);                       \
            __asm__(instruction : "+x"(left) : "x"(right), "x"(addend));        \
            memcpy(y + at, &left, sizeof left);                                 \
        }                                                                       \
    }

#define ONE_INSTRUCTION_ON_X86(name, result, addends, instruction)              \
    OUTLINED void name##_portable PARAMETERS { BODY(result); }                  \
    X86_ONLY(X86_LOOP(name##_avx2, TARGET_AVX2, 8, addends, instruction)        \
             X86_LOOP(name##_avx512, TARGET_AVX512, 16, addends, instruction))  \
    KERNEL_TABLE(name, PARAMETERS, name##_portable, name##_avx2, name##_avx512)

#define DIVISION "vdivps {%1, %0, %0|%0, %0, %1}"

ONE_INSTRUCTION_ON_X86(divide, quotient(a[i], b[i], zero), b, DIVISION);
ONE_INSTRUCTION_ON_X86(fuse, fused(a[i], b[i], c[i], zero), c, "vfmadd213ps {%2, %1, %0|%0, %1, %2}");

uint32_t *asim_multiply_lanes(int32_t kernel, int64_t count, const uint32_t *a, const uint32_t *b, uint32_t *y)
{
    multiply[kernel](count, a, b, NULL, y);
    return y;
}

uint32_t *asim_add_lanes(int32_t kernel, int64_t count, const uint32_t *a, const uint32_t *b, uint32_t *y)
{
    add[kernel](count, a, b, NULL, y);
    return y;
}

uint32_t *asim_fuse_lanes(int32_t kernel, int64_t count, const uint32_t *a, const uint32_t *b, const uint32_t *c,
                          uint32_t *y)
{
    fuse[kernel](count, a, b, c, y);
    return y;
}

uint32_t *asim_divide_lanes(int32_t kernel, int32_t reading, int64_t count, const uint32_t *a, const uint32_t *b,
                            uint32_t *y)
{
    divide[kernel](count, a, b, NULL, y);
    if (reading == ASIM_DIVIDER_TOWARD_ZERO) move_toward_zero[kernel](count, a, b, NULL, y);
    if (reading == ASIM_DIVIDER_ULP_BELOW) move_below[kernel](count, a, b, NULL, y);
    if (reading == ASIM_DIVIDER_ULP_ABOVE) move_above[kernel](count, a, b, NULL, y);
    return y;
}

uint32_t asim_host_product(uint32_t a, uint32_t b) { return as_code(as_float(a) * as_float(b)); }

/* ---- Blocks where they lie ---- */

INLINED void move_block(int32_t reading, int64_t span, LANES a, uint32_t b, uint32_t *RESTRICT y)
{
    for (int64_t i = 0; i < (span & -32); i++) y[i] = as_divider_gives(reading, a[i], b, y[i]);
}

INLINED void move_block_by(int32_t reading, int64_t span, LANES a, uint32_t b, uint32_t *RESTRICT y)
{
    if (reading == ASIM_DIVIDER_TOWARD_ZERO) move_block(ASIM_DIVIDER_TOWARD_ZERO, span, a, b, y);
    else move_block(reading == ASIM_DIVIDER_ULP_BELOW ? ASIM_DIVIDER_ULP_BELOW : ASIM_DIVIDER_ULP_ABOVE, span, a, b, y);
}

#define BLOCK_PARAMETERS (int32_t divider, const asim_stored_blocks *x, LANES factors, uint32_t *y)

/* gcc widens 16-bit lanes in halves, and float16 without its instruction. */
#define BLOCK_LOOP(kernel, target, lanes)                                                                        \
    target INLINED void scale_##kernel(int32_t dtype, int32_t divider, asim_stored_blocks x, LANES factors,      \
                                       uint32_t *y)                                                              \
    {                                                                                                            \
        const int bytes = wide_float_bytes(dtype);                                                               \
        bool moves = divider > ASIM_DIVIDER_NEAREST;                                                             \
        LINE_ALIGNED uint32_t wide[CHUNK];                                                                       \
        uint32_t __attribute__((vector_size(4 * lanes))) left, right, zeros = {0};                               \
        uint16_t __attribute__((vector_size(2 * lanes))) halves;                                                 \
        for (int64_t block = 0, first = 0; block < x.blocks; block++) {                                          \
            right = zeros + factors[block];                                                                      \
            for (; first < (block + 1) * x.span; first += 32) {                                                  \
                for (int line = 0; line < 32 * bytes; line += LINE_BYTES)                                        \
                    fetch_ahead(x.codes, first * bytes + line + x.ahead);                                        \
                for (int lane = 0; lane < 32; lane += lanes) {                                                   \
                    int64_t at = first + lane;                                                                   \
                    if (bytes == 4) memcpy(&left, input_at(x.codes, at, 4), sizeof left);                        \
                    else memcpy(&halves, input_at(x.codes, at, 2), sizeof halves);                               \
                    if (dtype == ASIM_FLOAT16) __asm__("vcvtph2ps {%1, %0|%0, %1}" : "=x"(left) : "x"(halves));  \
                    if (dtype == ASIM_BFLOAT16) __asm__("vpmovzxwd {%1, %0|%0, %1}" : "=x"(left) : "x"(halves)); \
                    if (dtype == ASIM_BFLOAT16) left <<= 16;                                                     \
                    if (moves) memcpy(wide + at, &left, sizeof left);                                            \
                    if (divider != MULTIPLIES) __asm__(DIVISION : "+x"(left) : "x"(right));                      \
                    else __asm__("vmulps {%1, %0, %0|%0, %0, %1}" : "+x"(left) : "x"(right));                    \
                    memcpy(y + at, &left, sizeof left);                                                          \
                }                                                                                                \
            }                                                                                                    \
        }                                                                                                        \
        for (int64_t block = 0; moves && block < x.blocks; block++)                                              \
            move_block_by(divider, x.span, wide + block * x.span, factors[block], y + block * x.span);           \
    }                                                                                                            \
    OUTLINED target void scale_blocks_##kernel BLOCK_PARAMETERS                                                  \
    {                                                                                                            \
        if (x->dtype == ASIM_FLOAT16) scale_##kernel(ASIM_FLOAT16, divider, *x, factors, y);                     \
        else if (x->dtype == ASIM_BFLOAT16) scale_##kernel(ASIM_BFLOAT16, divider, *x, factors, y);              \
        else scale_##kernel(ASIM_FLOAT32, divider, *x, factors, y);                                              \
    }

X86_ONLY(BLOCK_LOOP(avx2, TARGET_AVX2, 8) BLOCK_LOOP(avx512, TARGET_AVX512, 16))
KERNEL_TABLE(scale_blocks, BLOCK_PARAMETERS, NULL, scale_blocks_avx2, scale_blocks_avx512);

void asim_scale_blocks(int32_t kernel, int32_t divider, const asim_stored_blocks *x, const uint32_t *factors,
                       uint32_t *y)
{
    scale_blocks[kernel](divider, x, factors, y);
}

/* ---- To integers ---- */

typedef struct {
    int32_t least, greatest;
    uint32_t bits, floors, ceils; /* masks */
} integer_rules;

/* Beside 2^23 a float32 has no fraction. NaN counts as 0. */
INLINED uint32_t integer_of(integer_rules rules, bool is_directed, uint32_t code)
{
    const int32_t whole_from = power_of_two(FRACTION_BITS);
    int32_t magnitude = magnitude_of(code);
    magnitude = as_signed(kept_if(magnitude <= INFINITE_MAGNITUDE, (uint32_t)lesser(magnitude, power_of_two(21))));
    int32_t whole = as_signed(as_code(as_float((uint32_t)magnitude) + as_float((uint32_t)whole_from))) - whole_from;
    uint32_t negative = 0 - (code >> 31);
    if (is_directed) {
        int32_t rounded = as_signed(as_code((float)whole));
        uint32_t goes_out = (negative & rules.floors) | (~negative & rules.ceils);
        whole += as_signed(kept_if(rounded < magnitude, goes_out & 1) | kept_if(rounded > magnitude, ~goes_out));
    }
    whole = as_signed(((uint32_t)whole ^ negative) - negative);
    return (uint32_t)lesser(greater(whole, rules.least), rules.greatest) & rules.bits;
}

#define ROUNDING_LOOP(name, bytes, is_directed)                                                               \
    FOR_EACH_KERNEL(name, (integer_rules rules, int64_t count, const uint32_t *RESTRICT x, void *RESTRICT y), \
                    FOR_EACH_LANE(i, count) store_code(y, i, bytes, integer_of(rules, is_directed, x[i])))

ROUNDING_LOOP(to_bytes, 1, false);
ROUNDING_LOOP(to_bytes_directed, 1, true);
ROUNDING_LOOP(to_int32, 4, false);

void asim_round_lanes(int32_t kernel, const asim_encoding *encoding, int64_t count, const uint32_t *x, void *y)
{
    const asim_format *format = encoding->format;
    int32_t mode = encoding->round_mode;
    integer_rules rules = {INT32_MIN, INT32_MAX, (uint32_t)low_bits(UINT64_MAX, format->bits),
                           0 - (uint32_t)(mode == ASIM_FLOOR), 0 - (uint32_t)(mode == ASIM_CEIL)};
    if (encoding->clamps_overflow) {
        rules.least = (int32_t)least_integer(format);
        rules.greatest = (int32_t)greatest_integer(format);
    }
    (format->bits == 32 ? to_int32 : mode == ASIM_RINT ? to_bytes : to_bytes_directed)[kernel](rules, count, x, y);
}
