#include "accumulator.h"

#include <string.h>

#include "block_sum.h"
#include "scale_rule.h"

static asim_accumulator_design later_design(const asim_accumulator_design *design, int32_t measured_block)
{
    const asim_accumulator_design zeros = {0, 0, 0, 0, 0, 0, 0, 0};
    return memcmp(design, &zeros, sizeof zeros) ? *design : measured_design(measured_block);
}

asim_accumulator_design asim_design_for(const asim_profile *profile, int32_t operand, bool is_hf32)
{
    const asim_accumulators *designs = &profile->chip.accumulators;
    bool is_16_bit = is_among(operand, DTYPE(FLOAT16) | DTYPE(BFLOAT16));
    asim_accumulator_design design = is_16_bit                  ? designs->float16
                                     : is_hf32                  ? later_design(&profile->later.hf32, 8)
                                     : operand == ASIM_FLOAT32  ? later_design(&profile->later.float32, 1)
                                     : operand == ASIM_HIFLOAT8 ? designs->hifloat8
                                                                : designs->float8;
    if (design.block == 0) design.block = is_16_bit ? 16 : 32;
    if (design.fraction_bits == 0) design.fraction_bits = asim_float32.fraction_bits;
    if (design.result_bits == 0) design.result_bits = asim_float32.fraction_bits;
    return design;
}

asim_adder asim_adder_for(const asim_profile *profile, int32_t a_dtype, int32_t b_dtype, int32_t hf32)
{
    asim_adder adder;
    adder.profile = profile;
    adder.a_format = asim_format_of(a_dtype);
    adder.b_format = asim_format_of(b_dtype);
    adder.hf32 = hf32;
    adder.cuts_c = profile->later.window_c == ASIM_WINDOW_C_CUT;
    adder.saturates = profile->chip.readings.runtime_saturation == ASIM_RUNTIME_SATURATION_ON;
    adder.is_scaled = false;
    adder.overflow = ASIM_MX_OVERFLOW_LASTS;
    adder.is_integer = !is_float_format(adder.a_format);
    adder.design = asim_design_for(profile, a_dtype, hf32 != 0);
    if (adder.is_integer) adder.design.block = a_dtype == ASIM_INT4 ? 64 : 32;

    bool is_windowed = adder.design.join == ASIM_JOIN_WINDOWED;
    adder.splits = is_windowed && a_dtype == ASIM_FLOAT32 && !hf32 &&
                   profile->later.float32_operands == ASIM_FLOAT32_OPERANDS_SPLIT;
    /* HiFloat8's denormals have exponents of their own. A split goes by the bits as they are stored. */
    adder.normalises = adder.a_format->layout == LAYOUT_TAPERED || adder.design.join == ASIM_JOIN_SEPARATE ||
                       (is_windowed && !adder.splits);
    return adder;
}

asim_adder asim_mx_adder_for(const asim_profile *profile, int32_t a_dtype, int32_t b_dtype)
{
    const asim_later *later = &profile->later;
    bool pairs = is_among(a_dtype, NIBBLE_FLOATS) && later->mx_float4_blocks == ASIM_MX_FLOAT4_BLOCKS_IN_PAIRS;
    asim_adder adder = asim_adder_for(profile, a_dtype, b_dtype, 0);
    adder.design = measured_design(pairs ? MX_PAIR : MX_BLOCK);
    adder.design.fraction_bits = asim_float32.fraction_bits;
    if (later->mx_opposite_signs == ASIM_MX_OPPOSITE_SIGNS_FLOOR) adder.design.lost_bits = ASIM_LOST_BITS_FLOOR;
    if (later->mx_carry == ASIM_MX_CARRY_CUT) {
        adder.design.join = ASIM_JOIN_SEPARATE;
        adder.design.result_rounding = ASIM_RESULT_ROUNDING_TRUNC;
    }
    adder.normalises = adder.cuts_c = adder.is_scaled = true;
    adder.overflow = later->mx_overflow;
    return adder;
}

static asim_number infinite_if_too_large(asim_number x)
{
    return is_ordinary(x) && leading_exponent(x) >= FLOAT32_OVERFLOW_EXPONENT ? signed_infinity(x.negative) : x;
}

/* To this many fraction bits, with float32's subnormals. */
static asim_number rounded_gradually(asim_number x, int bits, int32_t mode)
{
    return round_to_unit(x, max_exponent(leading_exponent(x), FLOAT32_MIN_EXPONENT) - bits, mode);
}

asim_operand asim_decode_operand(const asim_adder *adder, const asim_format *format, uint64_t code)
{
    asim_number x = asim_decode(format, code);
    asim_operand operand = {0, ZERO_EXPONENT, x.negative};
    if (adder->is_integer) {
        operand.significand = (int32_t)signed_units_in(x, 0);
        return operand;
    }
    if (adder->hf32) {
        /* One float32 less in magnitude, a tie is below the half, and no other operand changes its side. */
        bool is_lowered = hf32_ties_go_down(adder) && is_ordinary(x);
        x = is_lowered ? asim_decode(format, code - 1) : x;
        x = infinite_if_too_large(rounded_gradually(x, hf32_fraction_bits_of(&adder->profile->later), adder->hf32));
    }
    if (adder->design.subnormal_operands == ASIM_SUBNORMAL_OPERANDS_FLUSHED) x = flushed_below(x, format->min_exponent);
    if (!is_finite(x)) {
        operand.significand = !is_nan(x);
        operand.exponent = SPECIAL_EXPONENT;
    } else if (!is_zero(x)) {
        int exponent = leading_exponent(x);
        if (!adder->normalises) exponent = max_exponent(exponent, format->min_exponent);
        operand.significand = (int32_t)signed_units_in(x, exponent - OPERAND_FRACTION_BITS);
        operand.exponent = (int16_t)exponent;
    }
    return operand;
}

static asim_number lane_value(const asim_lanes *lanes, int k)
{
    if (lanes->exponent[k] == SPECIAL_EXPONENT)
        return lanes->significand[k] ? signed_infinity(lanes->negative[k]) : created_nan();
    asim_number x = scaled_integer(lanes->significand[k], lanes->exponent[k] - OPERAND_FRACTION_BITS);
    return with_sign(x, lanes->negative[k]);
}

static asim_number lane_product(const asim_lanes *a, const asim_lanes *b, int k)
{
    return asim_product_of(lane_value(a, k), lane_value(b, k));
}

/* Makes a sum the new c. */
static asim_number rounded_result(const asim_adder *adder, asim_number sum)
{
    const asim_accumulator_design *design = &adder->design;
    int32_t mode = design->result_rounding == ASIM_RESULT_ROUNDING_RINT ? ASIM_RINT : ASIM_TRUNC;
    if (design->subnormal_results == ASIM_SUBNORMAL_RESULTS_KEPT)
        sum = rounded_gradually(sum, design->result_bits, mode);
    else
        sum = flushed_below(round_to_precision(sum, design->result_bits, mode), FLOAT32_MIN_EXPONENT);
    if (adder->overflow == ASIM_MX_OVERFLOW_JUDGED_AT_END) return sum;
    return design->join == ASIM_JOIN_ALIGNED && is_zero(sum) ? signed_zero(false) : infinite_if_too_large(sum);
}

static void add_integer_block(const asim_adder *adder, asim_accumulator *acc, const asim_lanes *a, const asim_lanes *b,
                              int first, int end)
{
    int32_t sum = 0;
    for (int k = first; k < end; k++) sum += a->whole[k] * b->whole[k];
    acc->integer += sum;
    if (adder->profile->chip.readings.int32_overflow == ASIM_INT32_OVERFLOW_CLAMP_EACH_BLOCK)
        acc->integer = clamped(acc->integer, INT32_MIN, INT32_MAX);
}

/* Returns the new c. */
static asim_number add_float_block(const asim_adder *adder, asim_number c, const asim_lanes *a, const asim_lanes *b,
                                   int first, int end)
{
    const asim_accumulator_design *design = &adder->design;
    asim_block block;
    asim_multiply_block(&block, a, b, first, end);

    /* Infinities and NaN add as in IEEE 754, whatever the finite terms are. */
    bool products_overflow = design->join == ASIM_JOIN_AFTER;
    asim_number special = signed_zero(false);
    if (block.top_exponent >= FLOAT32_OVERFLOW_EXPONENT - 1) /* no product below that can be either */
        for (int k = first; k < end; k++) {
            asim_number product = lane_product(a, b, k);
            if (products_overflow) product = infinite_if_too_large(product);
            if (!is_finite(product)) special = asim_sum_of(special, product);
        }
    if (adder->overflow == ASIM_MX_OVERFLOW_BLOCK_TOO && is_finite(special))
        special = infinite_if_too_large(asim_sum_of_block(design, &block));
    if (!is_finite(special)) return asim_sum_of(c, special);
    return is_finite(c) ? rounded_result(adder, asim_join_block(adder, &block, c)) : c;
}

static void add_exactly(asim_accumulator *acc, asim_number term)
{
    if (is_finite(term)) asim_wide_add(&acc->wide, term);
    /* A sum that cancels is +0, so c can stay -0 only while every term is. */
    acc->c = asim_sum_of(acc->c, is_ordinary(term) ? signed_zero(false) : term);
}

void asim_start_sum(const asim_adder *adder, asim_accumulator *acc, uint32_t bias)
{
    if (adder->is_integer) {
        acc->integer = sign_extended(bias, 32);
    } else if (adder->design.join == ASIM_JOIN_EXACT) {
        memset(&acc->wide, 0, sizeof acc->wide);
        acc->c = signed_zero(true);
        add_exactly(acc, asim_decode(&asim_float32, bias));
        asim_wide_carry(&acc->wide);
    } else {
        acc->c = asim_decode(&asim_float32, bias);
    }
}

void asim_add_products(const asim_adder *adder, asim_accumulator *acc, const asim_lanes *a, const asim_lanes *b,
                       int count)
{
    const asim_accumulator_design *design = &adder->design;
    if (adder->is_integer) {
        for (int k = 0; k < count; k += design->block)
            add_integer_block(adder, acc, a, b, k, (int)min_of(k + design->block, count));
    } else if (design->join == ASIM_JOIN_EXACT) {
        for (int k = 0; k < count; k++) {
            int64_t product = (int64_t)a->significand[k] * b->significand[k];
            int exponent = a->exponent[k] + b->exponent[k];
            if (product == 0 || exponent > SPECIAL_EXPONENT / 2) {
                add_exactly(acc, lane_product(a, b, k));
            } else {
                asim_wide_add(&acc->wide, scaled_integer(product, exponent - PRODUCT_FRACTION_BITS));
                if (is_finite(acc->c)) acc->c.negative = false;
            }
        }
        asim_wide_carry(&acc->wide);
    } else if (design->join == ASIM_JOIN_FMA) {
        for (int k = 0; k < count; k++) acc->c = rounded_result(adder, asim_sum_of(acc->c, lane_product(a, b, k)));
    } else {
        for (int k = 0; k < count; k += design->block)
            acc->c = add_float_block(adder, acc->c, a, b, k, (int)min_of(k + design->block, count));
    }
}

uint32_t asim_sum_code(const asim_adder *adder, asim_number c)
{
    const asim_readings *readings = &adder->profile->chip.readings;
    asim_encoding encoding = encoding_of(&asim_float32, ASIM_RINT, adder->saturates);
    if (readings->accumulator_nan_code == ASIM_ACCUMULATOR_NAN_CODE_QUIET) encoding.nan_code = NAN_QUIET;
    return (uint32_t)asim_encode(&encoding, c);
}

uint32_t asim_finish_sum(const asim_adder *adder, const asim_accumulator *acc)
{
    if (adder->is_integer) {
        bool wraps = adder->profile->chip.readings.int32_overflow == ASIM_INT32_OVERFLOW_WRAP;
        return (uint32_t)(wraps ? acc->integer : clamped(acc->integer, INT32_MIN, INT32_MAX));
    }

    asim_number c = acc->c;
    if (adder->design.join == ASIM_JOIN_EXACT && is_finite(c)) {
        asim_number sum = asim_wide_value(acc->wide);
        if (!is_zero(sum)) c = rounded_result(adder, sum);
    }
    return asim_sum_code(adder, c);
}
