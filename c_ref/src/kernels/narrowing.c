#include "narrowing.h"

#include "hifloat8_lanes.h"

enum { E4M3_OVERFLOW_TIE = 0x43E80000 /* 464, which still rounds to 448 */ };

INLINED uint32_t finished(asim_narrowing_rules rules, uint32_t code, int32_t rounded, int bits)
{
    uint32_t signed_code = (uint32_t)lesser(rounded, rules.limit) | (code >> (32 - bits) & UINT32_C(1) << (bits - 1));
    bool is_nan = magnitude_of(code) > rules.nan_above;
    return kept_if(is_nan, (uint32_t)rules.nan_code) | kept_if(!is_nan, signed_code);
}

INLINED uint32_t unrounded(uint32_t code, int min_exponent, int fraction_bits)
{
    int32_t magnitude = magnitude_of(code);
    if (min_exponent == FLOAT32_MIN_EXPONENT) return (uint32_t)magnitude;
    return unrounded_code(magnitude, min_exponent, fraction_bits);
}

INLINED uint32_t nearest(asim_narrowing_rules rules, uint32_t code, int bits, int min_exponent, int fraction_bits)
{
    uint32_t value = unrounded(code, min_exponent, fraction_bits);
    return finished(rules, code, shifted_to_nearest_even(value, FRACTION_BITS - fraction_bits), bits);
}

INLINED uint32_t directed(asim_narrowing_rules rules, uint32_t code, int bits, int min_exponent, int fraction_bits)
{
    const int places = FRACTION_BITS - fraction_bits;
    const uint32_t lost = (UINT32_C(1) << places) - 1;
    uint32_t value = kept_if(magnitude_of(code) != 0, unrounded(code, min_exponent, fraction_bits));
    uint32_t increment = code >> 31 ? rules.negative_increment : rules.positive_increment;
    uint32_t odd = ((value & lost) + lost) >> places & rules.to_odd;
    return finished(rules, code, (int32_t)((value + increment) >> places | odd), bits);
}

#define PARAMETERS (asim_narrowing_rules rules, int64_t count, const void *RESTRICT x, void *RESTRICT y)
#define BODY(bytes, result)               \
    (void)rules;                          \
    FOR_EACH_LANE(i, count) {             \
        uint32_t code = lane_of(x, i, 4); \
        store_code(y, i, bytes, result);  \
    }

#define NARROWING_LOOP(name, bytes, result) FOR_EACH_KERNEL(name, PARAMETERS, BODY(bytes, result))

/* These have their AVX2 and AVX-512 forms in narrowing_x86.h. */
#define BYTE_FLOAT_LOOP(name, result)                                                         \
    OUTLINED void name##_portable PARAMETERS { BODY(1, result) }                              \
    KERNEL_TABLE(name, PARAMETERS, name##_portable, asim_##name##_avx2, asim_##name##_avx512)

NARROWING_LOOP(to_float32, 4, magnitude_of(code) > INFINITE_MAGNITUDE ? (uint32_t)ALL_ONES_NAN : code);
NARROWING_LOOP(to_float16, 2, nearest(rules, code, 16, -14, 10));
NARROWING_LOOP(to_float16_directed, 2, directed(rules, code, 16, -14, 10));
NARROWING_LOOP(to_bfloat16, 2, nearest(rules, code, 16, -126, 7));
NARROWING_LOOP(to_bfloat16_directed, 2, directed(rules, code, 16, -126, 7));
NARROWING_LOOP(to_e2m1, 1, nearest(rules, code, 4, 0, 1));
NARROWING_LOOP(to_e2m1_directed, 1, directed(rules, code, 4, 0, 1));
NARROWING_LOOP(to_e1m2, 1, nearest(rules, code, 4, 0, 2));
NARROWING_LOOP(to_e1m2_directed, 1, directed(rules, code, 4, 0, 2));
BYTE_FLOAT_LOOP(to_e5m2, nearest(rules, code, 8, -14, 2));
BYTE_FLOAT_LOOP(to_e4m3, nearest(rules, code, 8, -6, 3));
BYTE_FLOAT_LOOP(to_hifloat8, hifloat8_code(rules, code));
NARROWING_LOOP(round_hybrid, 4, hybrid_rounded(code, code % THRESHOLD_ONE));

static asim_narrowing_rules rules_of(const asim_encoding *encoding)
{
    const asim_format *format = encoding->format;
    int32_t mode = encoding->round_mode;
    uint32_t last_place = BINADE >> format->fraction_bits, half = mode == ASIM_ROUND ? last_place / 2 : 0;
    bool overflows_to_nan = !has_infinity(format) && !encoding->clamps_overflow;
    int32_t nan_code = format->layout == LAYOUT_TAPERED ? (int32_t)HIFLOAT8_NAN : (int32_t)(sign_bit_of(format) - 1);

    asim_narrowing_rules rules;
    rules.limit = (int32_t)format->max_code + !encoding->clamps_overflow;
    rules.nan_above = overflows_to_nan ? (int32_t)E4M3_OVERFLOW_TIE : (int32_t)INFINITE_MAGNITUDE;
    rules.nan_code = encoding->zeroes_nan ? 0 : nan_code;
    rules.positive_increment = mode == ASIM_CEIL ? last_place - 1 : half;
    rules.negative_increment = mode == ASIM_FLOOR ? last_place - 1 : half;
    rules.to_odd = mode == ASIM_ODD;
    rules.streams = false;
    return rules;
}

static int32_t unknown_from(const asim_readings *readings, const asim_encoding *encoding)
{
    const asim_format *format = encoding->format;
    if (encoding->round_mode == ASIM_HYBRID && readings->hybrid_overflow_band) return HIFLOAT8_OVERFLOW;
    if (encoding->clamps_overflow != encoding->clamps_infinity) return INFINITE_MAGNITUDE;
    if (format->dtype == ASIM_FLOAT32 && encoding->clamps_overflow) return INFINITE_MAGNITUDE;
    if (encoding->zeroes_nan || encoding->nan_code == NAN_ALL_ONES || format->layout != LAYOUT_FIELDS) return KNOWS_ALL;
    return has_infinity(format) ? (int32_t)INFINITE_MAGNITUDE : (int32_t)E4M3_MAX;
}

asim_narrowing asim_narrowing_for(int32_t kernel, const asim_readings *readings, const asim_encoding *encoding)
{
    asim_narrowing narrowing = {NULL, NULL, rules_of(encoding), bytes_of(encoding->format),
                                unknown_from(readings, encoding)};
    bool is_usual = encoding->round_mode == encoding->format->nearest_mode;
    switch (encoding->format->dtype) {
    case ASIM_FLOAT32: narrowing.loop = to_float32[kernel]; break;
    case ASIM_FLOAT16: narrowing.loop = (is_usual ? to_float16 : to_float16_directed)[kernel]; break;
    case ASIM_BFLOAT16: narrowing.loop = (is_usual ? to_bfloat16 : to_bfloat16_directed)[kernel]; break;
    case ASIM_FLOAT8_E5M2: narrowing.loop = to_e5m2[kernel]; break;
    case ASIM_FLOAT8_E4M3FN: narrowing.loop = to_e4m3[kernel]; break;
    case ASIM_FLOAT4_E2M1FN: narrowing.loop = (is_usual ? to_e2m1 : to_e2m1_directed)[kernel]; break;
    case ASIM_FLOAT4_E1M2: narrowing.loop = (is_usual ? to_e1m2 : to_e1m2_directed)[kernel]; break;
    case ASIM_HIFLOAT8: narrowing.loop = to_hifloat8[kernel]; break;
    default: break;
    }
    if (encoding->round_mode == ASIM_HYBRID) narrowing.first_loop = round_hybrid[kernel];
    return narrowing;
}

void asim_narrow(const asim_narrowing *narrowing, int64_t count, const void *x, void *y)
{
    LINE_ALIGNED uint32_t rounded[CHUNK];
    if (narrowing->first_loop) {
        narrowing->first_loop(narrowing->rules, padded_count(count), x, rounded);
        x = rounded;
    }
    int64_t tail = count % GROUP, whole = count - tail;
    if (whole) narrowing->loop(narrowing->rules, whole, x, y);
    if (!tail) return;
    uint32_t last_group[GROUP];
    narrowing->loop(narrowing->rules, GROUP, input_at(x, whole, 4), last_group);
    memcpy(output_at(y, whole, narrowing->bytes), last_group, (size_t)(tail * narrowing->bytes));
}
