/* Written by glue.py from ascend_sim.h. Do not edit it: run `make glue`. */
#ifndef ASIM_QUESTIONS_H
#define ASIM_QUESTIONS_H

/* Each open question: its struct in an asim_profile, its field, and its readings' count and names. */
#define FOR_EACH_QUESTION(X) \
    X(chip.readings, product_rounding, 3, "rint trunc exact") \
    X(chip.readings, int_to_float, 3, "rint trunc exact") \
    X(chip.readings, deqf16_overflow, 2, "clamp inf") \
    X(chip.readings, f322bf16_overflow, 2, "inf clamp") \
    X(chip.readings, finite_overflow, 2, "inf clamp") \
    X(chip.readings, e4m3_overflow, 2, "after_rounding before_rounding") \
    X(chip.readings, zero_product_sign, 2, "ieee positive") \
    X(chip.readings, relu_negative, 2, "zero times_zero") \
    X(chip.readings, relu_nan, 2, "passes zero") \
    X(chip.readings, fixpipe_nan_code, 4, "all_ones quiet signed_quiet payload") \
    X(chip.readings, byte_nan, 2, "offset zero") \
    X(chip.readings, hifloat8_saturation, 2, "clamps ignored") \
    X(chip.readings, float32_saturation, 2, "ignored clamps") \
    X(chip.readings, shift_rounding, 3, "floor half_up by_n") \
    X(chip.readings, shift_narrowing, 2, "clamp wrap") \
    X(chip.readings, special_scale, 2, "ieee hidden_bit") \
    X(chip.readings, float32_subnormals, 2, "gradual flushed") \
    X(chip.readings, int32_overflow, 3, "clamp_each_block clamp_at_end wrap") \
    X(chip.readings, noquant_float32, 2, "copy scale_of_one") \
    X(chip.readings, runtime_saturation, 2, "off on") \
    X(chip.readings, accumulator_nan_code, 2, "all_ones quiet") \
    X(chip.readings, cast_nan_code, 4, "all_ones quiet signed_quiet payload") \
    X(chip.readings, hybrid_overflow_band, 2, "inf threshold") \
    X(chip.readings, float16_inward_overflow, 3, "from_65536 never above_65504") \
    X(chip.readings, integral_zero_sign, 2, "positive negative") \
    X(chip.readings, global_only_saturation, 2, "applies ignored") \
    X(chip.readings, divider, 4, "nearest toward_zero ulp_below ulp_above") \
    X(chip.readings, divider_flush_sign, 2, "kept positive") \
    X(chip.readings, divider_flush_test, 2, "before_rounding after_rounding") \
    X(chip.readings, scale_nan_code, 2, "all_ones payload") \
    X(chip.readings, negative_offset_padding, 2, "uniform odd_lanes_minus_one") \
    X(chip.readings, merged_group_nan, 2, "spreads contained") \
    X(later, float32_operands, 2, "split whole") \
    X(later, deq_scale_method, 2, "two_casts instruction") \
    X(later, window_c, 2, "cut whole") \
    X(later, float32_split, 3, "8_8_8 12_12 13_11") \
    X(later, float32_window, 2, "pieces product") \
    X(later, deq_scale_product, 3, "float32 exact float16_first") \
    X(later, hf32_tie, 2, "away toward_zero") \
    X(later, kernel_family, 2, "arch35 a2") \
    X(later, scalar_divider, 4, "nearest toward_zero ulp_below ulp_above") \
    X(later, scalar_subnormals, 2, "kept flushed") \
    X(later, vector_subnormals, 2, "kept flushed") \
    X(later, vector_nan_code, 2, "all_ones quiet") \
    X(later, multiply_add, 2, "apart fused") \
    X(later, quantizer_buffer, 2, "reserved whole") \
    X(later, overlooked_group, 2, "present absent") \
    X(later, short_scale, 2, "product reciprocal") \
    X(later, quantizer_overflow, 2, "saturates wraps") \
    X(later, dequantizer_overflow, 2, "inf saturates") \
    X(later, token_scale_order, 2, "by_rule opposite") \
    X(later, matmul_multiply_add, 2, "apart fused") \
    X(later, matmul_cast_overflow, 2, "inf saturates") \
    X(later, split_k, 2, "never halves") \
    X(later, float4_nan, 2, "positive signed") \
    X(later, mx_float4_blocks, 2, "singly in_pairs") \
    X(later, mx_overflow, 3, "lasts judged_at_end block_too") \
    X(later, mx_opposite_signs, 2, "toward_zero floor") \
    X(later, mx_bias, 2, "first last") \
    X(later, mx_carry, 2, "cut rounded")

/* Those of ASIM_QUESTION_*, in that order. */
#define FOR_EACH_NUMBERED_QUESTION(X) \
    X(chip.readings, product_rounding, 3) \
    X(chip.readings, int_to_float, 3) \
    X(chip.readings, deqf16_overflow, 2) \
    X(chip.readings, f322bf16_overflow, 2) \
    X(chip.readings, finite_overflow, 2) \
    X(chip.readings, e4m3_overflow, 2) \
    X(chip.readings, zero_product_sign, 2) \
    X(chip.readings, relu_negative, 2) \
    X(chip.readings, relu_nan, 2) \
    X(chip.readings, fixpipe_nan_code, 4) \
    X(chip.readings, byte_nan, 2) \
    X(chip.readings, hifloat8_saturation, 2) \
    X(chip.readings, float32_saturation, 2) \
    X(chip.readings, shift_rounding, 3) \
    X(chip.readings, shift_narrowing, 2) \
    X(chip.readings, special_scale, 2) \
    X(chip.readings, float32_subnormals, 2) \
    X(chip.readings, int32_overflow, 3) \
    X(chip.readings, noquant_float32, 2) \
    X(chip.readings, runtime_saturation, 2) \
    X(chip.readings, accumulator_nan_code, 2) \
    X(chip.readings, cast_nan_code, 4) \
    X(chip.readings, hybrid_overflow_band, 2) \
    X(chip.readings, float16_inward_overflow, 3) \
    X(chip.readings, integral_zero_sign, 2) \
    X(chip.readings, global_only_saturation, 2) \
    X(chip.readings, divider, 4) \
    X(chip.readings, divider_flush_sign, 2) \
    X(chip.readings, divider_flush_test, 2) \
    X(chip.readings, scale_nan_code, 2) \
    X(chip.readings, negative_offset_padding, 2) \
    X(chip.readings, merged_group_nan, 2) \
    X(later, window_c, 2) \
    X(later, float32_split, 3) \
    X(later, float32_window, 2) \
    X(later, deq_scale_product, 3) \
    X(later, hf32_tie, 2) \
    X(later, scalar_divider, 4) \
    X(later, scalar_subnormals, 2) \
    X(later, vector_subnormals, 2) \
    X(later, vector_nan_code, 2) \
    X(later, multiply_add, 2) \
    X(later, quantizer_buffer, 2) \
    X(later, overlooked_group, 2) \
    X(later, short_scale, 2) \
    X(later, quantizer_overflow, 2) \
    X(later, dequantizer_overflow, 2) \
    X(later, token_scale_order, 2) \
    X(later, matmul_multiply_add, 2) \
    X(later, matmul_cast_overflow, 2) \
    X(later, split_k, 2) \
    X(later, float4_nan, 2) \
    X(later, mx_float4_blocks, 2) \
    X(later, mx_overflow, 3) \
    X(later, mx_opposite_signs, 2) \
    X(later, mx_bias, 2) \
    X(later, mx_carry, 2)

#endif
