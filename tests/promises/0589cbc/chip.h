/* The chip profile "fitted", written by ascend-sim. */
static const asim_chip CHIP = {
  /* fixpipe_shift */ 0,
  /* block_quant_method */ ASIM_BLOCK_QUANT_METHOD_DIVIDE,
  /* unified_buffer_bytes */ 253952,
  /* readings */ {
    /* product_rounding */ ASIM_PRODUCT_ROUNDING_EXACT,
    /* int_to_float */ ASIM_INT_TO_FLOAT_RINT,
    /* deqf16_overflow */ ASIM_DEQF16_OVERFLOW_CLAMP,
    /* f322bf16_overflow */ ASIM_F322BF16_OVERFLOW_INF,
    /* finite_overflow */ ASIM_FINITE_OVERFLOW_INF,
    /* e4m3_overflow */ ASIM_E4M3_OVERFLOW_AFTER_ROUNDING,
    /* zero_product_sign */ ASIM_ZERO_PRODUCT_SIGN_IEEE,
    /* relu_negative */ ASIM_RELU_NEGATIVE_ZERO,
    /* relu_nan */ ASIM_RELU_NAN_ZERO,
    /* fixpipe_nan_code */ ASIM_FIXPIPE_NAN_CODE_ALL_ONES,
    /* byte_nan */ ASIM_BYTE_NAN_OFFSET,
    /* hifloat8_saturation */ ASIM_HIFLOAT8_SATURATION_CLAMPS,
    /* float32_saturation */ ASIM_FLOAT32_SATURATION_IGNORED,
    /* shift_rounding */ ASIM_SHIFT_ROUNDING_FLOOR,
    /* shift_narrowing */ ASIM_SHIFT_NARROWING_CLAMP,
    /* special_scale */ ASIM_SPECIAL_SCALE_IEEE,
    /* float32_subnormals */ ASIM_FLOAT32_SUBNORMALS_GRADUAL,
    /* int32_overflow */ ASIM_INT32_OVERFLOW_CLAMP_EACH_BLOCK,
    /* noquant_float32 */ ASIM_NOQUANT_FLOAT32_COPY,
    /* runtime_saturation */ ASIM_RUNTIME_SATURATION_OFF,
    /* accumulator_nan_code */ ASIM_ACCUMULATOR_NAN_CODE_ALL_ONES,
    /* cast_nan_code */ ASIM_CAST_NAN_CODE_ALL_ONES,
    /* hybrid_overflow_band */ ASIM_HYBRID_OVERFLOW_BAND_INF,
    /* float16_inward_overflow */ ASIM_FLOAT16_INWARD_OVERFLOW_FROM_65536,
    /* integral_zero_sign */ ASIM_INTEGRAL_ZERO_SIGN_POSITIVE,
    /* global_only_saturation */ ASIM_GLOBAL_ONLY_SATURATION_APPLIES,
    /* divider */ ASIM_DIVIDER_TOWARD_ZERO,
    /* divider_flush_sign */ ASIM_DIVIDER_FLUSH_SIGN_KEPT,
    /* divider_flush_test */ ASIM_DIVIDER_FLUSH_TEST_BEFORE_ROUNDING,
    /* scale_nan_code */ ASIM_SCALE_NAN_CODE_ALL_ONES,
    /* negative_offset_padding */ ASIM_NEGATIVE_OFFSET_PADDING_UNIFORM,
    /* merged_group_nan */ ASIM_MERGED_GROUP_NAN_SPREADS
  },
  /* accumulators */ {
    /* float8 */ {
      /* join */ ASIM_JOIN_ALIGNED,
      /* block */ 32,
      /* fraction_bits */ 25,
      /* lost_bits */ ASIM_LOST_BITS_TRUNC,
      /* result_bits */ 23,
      /* result_rounding */ ASIM_RESULT_ROUNDING_TRUNC,
      /* subnormal_operands */ ASIM_SUBNORMAL_OPERANDS_KEPT,
      /* subnormal_results */ ASIM_SUBNORMAL_RESULTS_KEPT
    },
    /* hifloat8 */ {
      /* join */ ASIM_JOIN_SEPARATE,
      /* block */ 32,
      /* fraction_bits */ 23,
      /* lost_bits */ ASIM_LOST_BITS_TRUNC,
      /* result_bits */ 23,
      /* result_rounding */ ASIM_RESULT_ROUNDING_TRUNC,
      /* subnormal_operands */ ASIM_SUBNORMAL_OPERANDS_KEPT,
      /* subnormal_results */ ASIM_SUBNORMAL_RESULTS_FLUSHED
    },
    /* float16 */ {
      /* join */ ASIM_JOIN_AFTER,
      /* block */ 8,
      /* fraction_bits */ 24,
      /* lost_bits */ ASIM_LOST_BITS_TRUNC,
      /* result_bits */ 23,
      /* result_rounding */ ASIM_RESULT_ROUNDING_RINT,
      /* subnormal_operands */ ASIM_SUBNORMAL_OPERANDS_KEPT,
      /* subnormal_results */ ASIM_SUBNORMAL_RESULTS_KEPT
    }
  }
};
