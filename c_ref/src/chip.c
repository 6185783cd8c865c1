/* The built-in chips, and the check of a profile. */
#include "units/accumulator.h"
#include "arguments.h"

asim_status asim_builtin_chip(int32_t which, asim_chip *chip)
{
    if (!chip) return ASIM_NULL_POINTER;
    if (which != ASIM_ASCEND950 && which != ASIM_ASCEND910B) return ASIM_BAD_CHIP;

    memset(chip, 0, sizeof *chip);
    chip->accumulators.float8 = asim_design_for(chip, ASIM_FLOAT8_E4M3FN);
    chip->accumulators.hifloat8 = asim_design_for(chip, ASIM_HIFLOAT8);
    chip->accumulators.float16 = asim_design_for(chip, ASIM_FLOAT16);
    if (which == ASIM_ASCEND950) {
        chip->unified_buffer_bytes = 253952;
    } else {
        chip->fixpipe_shift = 1;
        chip->block_quant_method = ASIM_BLOCK_QUANT_METHOD_RECIPROCAL;
    }
    return ASIM_OK;
}

static bool up_to(int32_t choice, int32_t last) { return in_range(choice, 0, last); }

static bool are_readings(const asim_readings *r)
{
    return up_to(r->product_rounding, ASIM_PRODUCT_ROUNDING_EXACT) &&
           up_to(r->int_to_float, ASIM_INT_TO_FLOAT_EXACT) &&
           up_to(r->deqf16_overflow, ASIM_DEQF16_OVERFLOW_INF) &&
           up_to(r->f322bf16_overflow, ASIM_F322BF16_OVERFLOW_CLAMP) &&
           up_to(r->finite_overflow, ASIM_FINITE_OVERFLOW_CLAMP) &&
           up_to(r->e4m3_overflow, ASIM_E4M3_OVERFLOW_BEFORE_ROUNDING) &&
           up_to(r->zero_product_sign, ASIM_ZERO_PRODUCT_SIGN_POSITIVE) &&
           up_to(r->relu_negative, ASIM_RELU_NEGATIVE_TIMES_ZERO) &&
           up_to(r->relu_nan, ASIM_RELU_NAN_ZERO) &&
           up_to(r->fixpipe_nan_code, ASIM_FIXPIPE_NAN_CODE_PAYLOAD) &&
           up_to(r->byte_nan, ASIM_BYTE_NAN_ZERO) &&
           up_to(r->hifloat8_saturation, ASIM_HIFLOAT8_SATURATION_IGNORED) &&
           up_to(r->float32_saturation, ASIM_FLOAT32_SATURATION_CLAMPS) &&
           up_to(r->shift_rounding, ASIM_SHIFT_ROUNDING_BY_N) &&
           up_to(r->shift_narrowing, ASIM_SHIFT_NARROWING_WRAP) &&
           up_to(r->special_scale, ASIM_SPECIAL_SCALE_HIDDEN_BIT) &&
           up_to(r->float32_subnormals, ASIM_FLOAT32_SUBNORMALS_FLUSHED) &&
           up_to(r->int32_overflow, ASIM_INT32_OVERFLOW_WRAP) &&
           up_to(r->noquant_float32, ASIM_NOQUANT_FLOAT32_SCALE_OF_ONE) &&
           up_to(r->runtime_saturation, ASIM_RUNTIME_SATURATION_ON) &&
           up_to(r->accumulator_nan_code, ASIM_ACCUMULATOR_NAN_CODE_QUIET) &&
           up_to(r->cast_nan_code, ASIM_CAST_NAN_CODE_PAYLOAD) &&
           up_to(r->hybrid_overflow_band, ASIM_HYBRID_OVERFLOW_BAND_THRESHOLD) &&
           up_to(r->float16_inward_overflow, ASIM_FLOAT16_INWARD_OVERFLOW_ABOVE_65504) &&
           up_to(r->integral_zero_sign, ASIM_INTEGRAL_ZERO_SIGN_NEGATIVE) &&
           up_to(r->global_only_saturation, ASIM_GLOBAL_ONLY_SATURATION_IGNORED) &&
           up_to(r->divider, ASIM_DIVIDER_ULP_ABOVE) &&
           up_to(r->divider_flush_sign, ASIM_DIVIDER_FLUSH_SIGN_POSITIVE) &&
           up_to(r->divider_flush_test, ASIM_DIVIDER_FLUSH_TEST_AFTER_ROUNDING) &&
           up_to(r->scale_nan_code, ASIM_SCALE_NAN_CODE_PAYLOAD) &&
           up_to(r->negative_offset_padding, ASIM_NEGATIVE_OFFSET_PADDING_ODD_LANES_MINUS_ONE) &&
           up_to(r->merged_group_nan, ASIM_MERGED_GROUP_NAN_CONTAINED);
}

static bool has_design_for(const asim_chip *chip, int32_t operand)
{
    asim_accumulator_design design = asim_design_for(chip, operand);
    return up_to(design.join, ASIM_JOIN_FMA) && in_range(design.block, 1, MAX_LANES) &&
           in_range(design.fraction_bits, 13, MAX_FRACTION_BITS) && up_to(design.lost_bits, ASIM_LOST_BITS_FLOOR) &&
           in_range(design.result_bits, 13, 23) && up_to(design.result_rounding, ASIM_RESULT_ROUNDING_RINT) &&
           up_to(design.subnormal_operands, ASIM_SUBNORMAL_OPERANDS_FLUSHED) &&
           up_to(design.subnormal_results, ASIM_SUBNORMAL_RESULTS_KEPT);
}

asim_status asim_check_chip(const asim_chip *chip)
{
    if (!chip) return ASIM_NULL_POINTER;
    bool valid = is_flag(chip->fixpipe_shift) && up_to(chip->block_quant_method, ASIM_BLOCK_QUANT_METHOD_RECIPROCAL) &&
                 chip->unified_buffer_bytes >= 0 && are_readings(&chip->readings) &&
                 has_design_for(chip, ASIM_FLOAT8_E4M3FN) && has_design_for(chip, ASIM_HIFLOAT8) &&
                 has_design_for(chip, ASIM_FLOAT16);
    return valid ? ASIM_OK : ASIM_BAD_CHIP;
}
