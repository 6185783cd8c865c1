// ascend-sim for SystemVerilog benches, through DPI-C. `ascend-sim dpi` prints what a simulator needs.
//
// Constants, structs and functions have the names of ascend_sim.h, which says what they mean. The differences:
// - A function returns its result. A call that is refused ends the simulation with $fatal.
// - An array is an asim_codes: row-major, with one code in the low bits of each element. Its length must match the
//   sizes, and a result with no elements is refused. ASIM_NONE stands for an input that is absent.
// - The fields `join` and `real` end in an underscore, as both are keywords here.
`ifndef ASCEND_SIM_PKG_SV
`define ASCEND_SIM_PKG_SV

// The package has no delays, so it suits any timescale. Ascending ranges give arrays the indices that they have in C.
// verilator lint_save
// verilator lint_off TIMESCALEMOD
// verilator lint_off LITENDIAN
// verilator lint_off UNUSED
// verilator lint_off UNDRIVEN
// verilator lint_off VARHIDDEN
package ascend_sim_pkg;

  typedef longint unsigned asim_codes[];
  typedef int asim_shape[];

  asim_codes ASIM_NONE;

  // ---- How a call crosses to C. Names that start with asim_dpi_ are not for benches. ----

  import "DPI-C" function string asim_dpi_status_text(int status);
  import "DPI-C" function chandle asim_dpi_begin(int arrays);
  import "DPI-C" function void asim_dpi_add_input(chandle call, int count);
  import "DPI-C" function void asim_dpi_put(chandle call, int index, longint unsigned code);
  import "DPI-C" function string asim_dpi_problem(chandle call);
  import "DPI-C" function int asim_dpi_output_count(chandle call, int which);
  import "DPI-C" function longint unsigned asim_dpi_get(chandle call, int which, int index);
  import "DPI-C" function void asim_dpi_end(chandle call);

  function automatic void asim_dpi_require(string caller, int status);
    if (status != 0) $fatal(1, "%s: %s", caller, asim_dpi_status_text(status));
  endfunction

  function automatic void asim_dpi_send(chandle call, asim_codes codes);
    asim_dpi_add_input(call, codes.size());
    for (int i = 0; i < codes.size(); i++) asim_dpi_put(call, i, codes[i]);
  endfunction

  function automatic void asim_dpi_send_shape(chandle call, asim_shape shape);
    asim_dpi_add_input(call, shape.size());
    for (int i = 0; i < shape.size(); i++) asim_dpi_put(call, i, longint'(shape[i]));
  endfunction

  function automatic asim_codes asim_dpi_fetch(chandle call, int which);
    int count = asim_dpi_output_count(call, which);
    asim_codes codes = new[count];
    for (int i = 0; i < count; i++) codes[i] = asim_dpi_get(call, which, i);
    return codes;
  endfunction

  function automatic void asim_dpi_finish(string caller, chandle call);
    string problem = asim_dpi_problem(call);
    asim_dpi_end(call);
    if (problem != "") $fatal(1, "%s: %s", caller, problem);
  endfunction

  // BEGIN GENERATED. Written by glue.py from ascend_sim.h. Do not edit it: run `make glue`.

  typedef enum int {
    ASIM_OK, ASIM_NULL_POINTER, ASIM_BAD_CHIP, ASIM_BAD_DTYPE, ASIM_BAD_MODE, ASIM_BAD_SIZE, ASIM_BAD_VALUE,
    ASIM_OUT_OF_MEMORY, ASIM_UNDEFINED_NAN, ASIM_UNDEFINED_RANGE, ASIM_UNDEFINED_OVERFLOW, ASIM_BAD_KERNEL
  } asim_status_e;
  typedef enum int {
    ASIM_FLOAT32 = 0, ASIM_FLOAT16 = 1, ASIM_INT8 = 2, ASIM_INT32 = 3, ASIM_UINT8 = 4, ASIM_INT16 = 6, ASIM_UINT16 = 7,
    ASIM_UINT32 = 8, ASIM_INT64 = 9, ASIM_FLOAT64 = 11, ASIM_BFLOAT16 = 27, ASIM_INT4 = 29, ASIM_HIFLOAT8 = 34,
    ASIM_FLOAT8_E5M2 = 35, ASIM_FLOAT8_E4M3FN = 36, ASIM_FLOAT8_E8M0FNU = 37, ASIM_FLOAT4_E2M1FN = 40,
    ASIM_FLOAT4_E1M2 = 41
  } asim_dtype_e;
  typedef enum int {
    ASIM_RINT = 1, ASIM_FLOOR, ASIM_CEIL, ASIM_ROUND, ASIM_TRUNC, ASIM_ODD, ASIM_HYBRID
  } asim_round_mode_e;
  typedef enum int {
    ASIM_PRODUCT_ROUNDING_RINT, ASIM_PRODUCT_ROUNDING_TRUNC, ASIM_PRODUCT_ROUNDING_EXACT
  } asim_product_rounding_e;
  typedef enum int {ASIM_INT_TO_FLOAT_RINT, ASIM_INT_TO_FLOAT_TRUNC, ASIM_INT_TO_FLOAT_EXACT} asim_int_to_float_e;
  typedef enum int {ASIM_DEQF16_OVERFLOW_CLAMP, ASIM_DEQF16_OVERFLOW_INF} asim_deqf16_overflow_e;
  typedef enum int {ASIM_F322BF16_OVERFLOW_INF, ASIM_F322BF16_OVERFLOW_CLAMP} asim_f322bf16_overflow_e;
  typedef enum int {ASIM_FINITE_OVERFLOW_INF, ASIM_FINITE_OVERFLOW_CLAMP} asim_finite_overflow_e;
  typedef enum int {ASIM_E4M3_OVERFLOW_AFTER_ROUNDING, ASIM_E4M3_OVERFLOW_BEFORE_ROUNDING} asim_e4m3_overflow_e;
  typedef enum int {ASIM_ZERO_PRODUCT_SIGN_IEEE, ASIM_ZERO_PRODUCT_SIGN_POSITIVE} asim_zero_product_sign_e;
  typedef enum int {ASIM_RELU_NEGATIVE_ZERO, ASIM_RELU_NEGATIVE_TIMES_ZERO} asim_relu_negative_e;
  typedef enum int {ASIM_RELU_NAN_PASSES, ASIM_RELU_NAN_ZERO} asim_relu_nan_e;
  typedef enum int {
    ASIM_FIXPIPE_NAN_CODE_ALL_ONES, ASIM_FIXPIPE_NAN_CODE_QUIET, ASIM_FIXPIPE_NAN_CODE_SIGNED_QUIET,
    ASIM_FIXPIPE_NAN_CODE_PAYLOAD
  } asim_fixpipe_nan_code_e;
  typedef enum int {ASIM_BYTE_NAN_OFFSET, ASIM_BYTE_NAN_ZERO} asim_byte_nan_e;
  typedef enum int {ASIM_HIFLOAT8_SATURATION_CLAMPS, ASIM_HIFLOAT8_SATURATION_IGNORED} asim_hifloat8_saturation_e;
  typedef enum int {ASIM_FLOAT32_SATURATION_IGNORED, ASIM_FLOAT32_SATURATION_CLAMPS} asim_float32_saturation_e;
  typedef enum int {
    ASIM_SHIFT_ROUNDING_FLOOR, ASIM_SHIFT_ROUNDING_HALF_UP, ASIM_SHIFT_ROUNDING_BY_N
  } asim_shift_rounding_e;
  typedef enum int {ASIM_SHIFT_NARROWING_CLAMP, ASIM_SHIFT_NARROWING_WRAP} asim_shift_narrowing_e;
  typedef enum int {ASIM_SPECIAL_SCALE_IEEE, ASIM_SPECIAL_SCALE_HIDDEN_BIT} asim_special_scale_e;
  typedef enum int {ASIM_FLOAT32_SUBNORMALS_GRADUAL, ASIM_FLOAT32_SUBNORMALS_FLUSHED} asim_float32_subnormals_e;
  typedef enum int {
    ASIM_INT32_OVERFLOW_CLAMP_EACH_BLOCK, ASIM_INT32_OVERFLOW_CLAMP_AT_END, ASIM_INT32_OVERFLOW_WRAP
  } asim_int32_overflow_e;
  typedef enum int {ASIM_NOQUANT_FLOAT32_COPY, ASIM_NOQUANT_FLOAT32_SCALE_OF_ONE} asim_noquant_float32_e;
  typedef enum int {ASIM_RUNTIME_SATURATION_OFF, ASIM_RUNTIME_SATURATION_ON} asim_runtime_saturation_e;
  typedef enum int {ASIM_ACCUMULATOR_NAN_CODE_ALL_ONES, ASIM_ACCUMULATOR_NAN_CODE_QUIET} asim_accumulator_nan_code_e;
  typedef enum int {
    ASIM_CAST_NAN_CODE_ALL_ONES, ASIM_CAST_NAN_CODE_QUIET, ASIM_CAST_NAN_CODE_SIGNED_QUIET, ASIM_CAST_NAN_CODE_PAYLOAD
  } asim_cast_nan_code_e;
  typedef enum int {ASIM_HYBRID_OVERFLOW_BAND_INF, ASIM_HYBRID_OVERFLOW_BAND_THRESHOLD} asim_hybrid_overflow_band_e;
  typedef enum int {
    ASIM_FLOAT16_INWARD_OVERFLOW_FROM_65536, ASIM_FLOAT16_INWARD_OVERFLOW_NEVER,
    ASIM_FLOAT16_INWARD_OVERFLOW_ABOVE_65504
  } asim_float16_inward_overflow_e;
  typedef enum int {ASIM_INTEGRAL_ZERO_SIGN_POSITIVE, ASIM_INTEGRAL_ZERO_SIGN_NEGATIVE} asim_integral_zero_sign_e;
  typedef enum int {
    ASIM_GLOBAL_ONLY_SATURATION_APPLIES, ASIM_GLOBAL_ONLY_SATURATION_IGNORED
  } asim_global_only_saturation_e;
  typedef enum int {
    ASIM_DIVIDER_NEAREST, ASIM_DIVIDER_TOWARD_ZERO, ASIM_DIVIDER_ULP_BELOW, ASIM_DIVIDER_ULP_ABOVE
  } asim_divider_e;
  typedef enum int {ASIM_DIVIDER_FLUSH_SIGN_KEPT, ASIM_DIVIDER_FLUSH_SIGN_POSITIVE} asim_divider_flush_sign_e;
  typedef enum int {
    ASIM_DIVIDER_FLUSH_TEST_BEFORE_ROUNDING, ASIM_DIVIDER_FLUSH_TEST_AFTER_ROUNDING
  } asim_divider_flush_test_e;
  typedef enum int {ASIM_SCALE_NAN_CODE_ALL_ONES, ASIM_SCALE_NAN_CODE_PAYLOAD} asim_scale_nan_code_e;
  typedef enum int {
    ASIM_NEGATIVE_OFFSET_PADDING_UNIFORM, ASIM_NEGATIVE_OFFSET_PADDING_ODD_LANES_MINUS_ONE
  } asim_negative_offset_padding_e;
  typedef enum int {ASIM_MERGED_GROUP_NAN_SPREADS, ASIM_MERGED_GROUP_NAN_CONTAINED} asim_merged_group_nan_e;
  typedef enum int {
    ASIM_JOIN_SEPARATE, ASIM_JOIN_ALIGNED, ASIM_JOIN_AFTER, ASIM_JOIN_HALVES, ASIM_JOIN_EXACT, ASIM_JOIN_FMA,
    ASIM_JOIN_WINDOWED, ASIM_JOIN_EXACT_BLOCK
  } asim_join_e;
  typedef enum int {ASIM_LOST_BITS_TRUNC, ASIM_LOST_BITS_FLOOR} asim_lost_bits_e;
  typedef enum int {ASIM_RESULT_ROUNDING_TRUNC, ASIM_RESULT_ROUNDING_RINT} asim_result_rounding_e;
  typedef enum int {ASIM_SUBNORMAL_OPERANDS_KEPT, ASIM_SUBNORMAL_OPERANDS_FLUSHED} asim_subnormal_operands_e;
  typedef enum int {ASIM_SUBNORMAL_RESULTS_FLUSHED, ASIM_SUBNORMAL_RESULTS_KEPT} asim_subnormal_results_e;
  typedef enum int {ASIM_BLOCK_QUANT_METHOD_DIVIDE, ASIM_BLOCK_QUANT_METHOD_RECIPROCAL} asim_block_quant_method_e;
  typedef enum int {ASIM_FLOAT32_OPERANDS_SPLIT, ASIM_FLOAT32_OPERANDS_WHOLE} asim_float32_operands_e;
  typedef enum int {ASIM_DEQ_SCALE_METHOD_TWO_CASTS, ASIM_DEQ_SCALE_METHOD_INSTRUCTION} asim_deq_scale_method_e;
  typedef enum int {ASIM_WINDOW_C_CUT, ASIM_WINDOW_C_WHOLE} asim_window_c_e;
  typedef enum int {ASIM_FLOAT32_SPLIT_8_8_8, ASIM_FLOAT32_SPLIT_12_12, ASIM_FLOAT32_SPLIT_13_11} asim_float32_split_e;
  typedef enum int {ASIM_FLOAT32_WINDOW_PIECES, ASIM_FLOAT32_WINDOW_PRODUCT} asim_float32_window_e;
  typedef enum int {
    ASIM_DEQ_SCALE_PRODUCT_FLOAT32, ASIM_DEQ_SCALE_PRODUCT_EXACT, ASIM_DEQ_SCALE_PRODUCT_FLOAT16_FIRST
  } asim_deq_scale_product_e;
  typedef enum int {ASIM_HF32_TIE_AWAY, ASIM_HF32_TIE_TOWARD_ZERO} asim_hf32_tie_e;
  typedef enum int {ASIM_KERNEL_FAMILY_ARCH35, ASIM_KERNEL_FAMILY_A2} asim_kernel_family_e;
  typedef enum int {
    ASIM_SCALAR_DIVIDER_NEAREST, ASIM_SCALAR_DIVIDER_TOWARD_ZERO, ASIM_SCALAR_DIVIDER_ULP_BELOW,
    ASIM_SCALAR_DIVIDER_ULP_ABOVE
  } asim_scalar_divider_e;
  typedef enum int {ASIM_SCALAR_SUBNORMALS_KEPT, ASIM_SCALAR_SUBNORMALS_FLUSHED} asim_scalar_subnormals_e;
  typedef enum int {ASIM_VECTOR_SUBNORMALS_KEPT, ASIM_VECTOR_SUBNORMALS_FLUSHED} asim_vector_subnormals_e;
  typedef enum int {ASIM_VECTOR_NAN_CODE_ALL_ONES, ASIM_VECTOR_NAN_CODE_QUIET} asim_vector_nan_code_e;
  typedef enum int {ASIM_MULTIPLY_ADD_APART, ASIM_MULTIPLY_ADD_FUSED} asim_multiply_add_e;
  typedef enum int {ASIM_QUANTIZER_BUFFER_RESERVED, ASIM_QUANTIZER_BUFFER_WHOLE} asim_quantizer_buffer_e;
  typedef enum int {ASIM_OVERLOOKED_GROUP_PRESENT, ASIM_OVERLOOKED_GROUP_ABSENT} asim_overlooked_group_e;
  typedef enum int {ASIM_SHORT_SCALE_PRODUCT, ASIM_SHORT_SCALE_RECIPROCAL} asim_short_scale_e;
  typedef enum int {ASIM_QUANTIZER_OVERFLOW_SATURATES, ASIM_QUANTIZER_OVERFLOW_WRAPS} asim_quantizer_overflow_e;
  typedef enum int {ASIM_DEQUANTIZER_OVERFLOW_INF, ASIM_DEQUANTIZER_OVERFLOW_SATURATES} asim_dequantizer_overflow_e;
  typedef enum int {ASIM_TOKEN_SCALE_ORDER_BY_RULE, ASIM_TOKEN_SCALE_ORDER_OPPOSITE} asim_token_scale_order_e;
  typedef enum int {ASIM_MATMUL_MULTIPLY_ADD_APART, ASIM_MATMUL_MULTIPLY_ADD_FUSED} asim_matmul_multiply_add_e;
  typedef enum int {ASIM_MATMUL_CAST_OVERFLOW_INF, ASIM_MATMUL_CAST_OVERFLOW_SATURATES} asim_matmul_cast_overflow_e;
  typedef enum int {ASIM_SPLIT_K_NEVER, ASIM_SPLIT_K_HALVES} asim_split_k_e;
  typedef enum int {ASIM_FLOAT4_NAN_POSITIVE, ASIM_FLOAT4_NAN_SIGNED} asim_float4_nan_e;
  typedef enum int {ASIM_MX_FLOAT4_BLOCKS_SINGLY, ASIM_MX_FLOAT4_BLOCKS_IN_PAIRS} asim_mx_float4_blocks_e;
  typedef enum int {
    ASIM_MX_OVERFLOW_LASTS, ASIM_MX_OVERFLOW_JUDGED_AT_END, ASIM_MX_OVERFLOW_BLOCK_TOO
  } asim_mx_overflow_e;
  typedef enum int {ASIM_MX_OPPOSITE_SIGNS_TOWARD_ZERO, ASIM_MX_OPPOSITE_SIGNS_FLOOR} asim_mx_opposite_signs_e;
  typedef enum int {ASIM_MX_BIAS_FIRST, ASIM_MX_BIAS_LAST} asim_mx_bias_e;
  typedef enum int {ASIM_MX_CARRY_CUT, ASIM_MX_CARRY_ROUNDED} asim_mx_carry_e;
  typedef enum int {
    ASIM_QUESTION_PRODUCT_ROUNDING, ASIM_QUESTION_INT_TO_FLOAT, ASIM_QUESTION_DEQF16_OVERFLOW,
    ASIM_QUESTION_F322BF16_OVERFLOW, ASIM_QUESTION_FINITE_OVERFLOW, ASIM_QUESTION_E4M3_OVERFLOW,
    ASIM_QUESTION_ZERO_PRODUCT_SIGN, ASIM_QUESTION_RELU_NEGATIVE, ASIM_QUESTION_RELU_NAN,
    ASIM_QUESTION_FIXPIPE_NAN_CODE, ASIM_QUESTION_BYTE_NAN, ASIM_QUESTION_HIFLOAT8_SATURATION,
    ASIM_QUESTION_FLOAT32_SATURATION, ASIM_QUESTION_SHIFT_ROUNDING, ASIM_QUESTION_SHIFT_NARROWING,
    ASIM_QUESTION_SPECIAL_SCALE, ASIM_QUESTION_FLOAT32_SUBNORMALS, ASIM_QUESTION_INT32_OVERFLOW,
    ASIM_QUESTION_NOQUANT_FLOAT32, ASIM_QUESTION_RUNTIME_SATURATION, ASIM_QUESTION_ACCUMULATOR_NAN_CODE,
    ASIM_QUESTION_CAST_NAN_CODE, ASIM_QUESTION_HYBRID_OVERFLOW_BAND, ASIM_QUESTION_FLOAT16_INWARD_OVERFLOW,
    ASIM_QUESTION_INTEGRAL_ZERO_SIGN, ASIM_QUESTION_GLOBAL_ONLY_SATURATION, ASIM_QUESTION_DIVIDER,
    ASIM_QUESTION_DIVIDER_FLUSH_SIGN, ASIM_QUESTION_DIVIDER_FLUSH_TEST, ASIM_QUESTION_SCALE_NAN_CODE,
    ASIM_QUESTION_NEGATIVE_OFFSET_PADDING, ASIM_QUESTION_MERGED_GROUP_NAN, ASIM_QUESTION_WINDOW_C,
    ASIM_QUESTION_FLOAT32_SPLIT, ASIM_QUESTION_FLOAT32_WINDOW, ASIM_QUESTION_DEQ_SCALE_PRODUCT, ASIM_QUESTION_HF32_TIE,
    ASIM_QUESTION_SCALAR_DIVIDER, ASIM_QUESTION_SCALAR_SUBNORMALS, ASIM_QUESTION_VECTOR_SUBNORMALS,
    ASIM_QUESTION_VECTOR_NAN_CODE, ASIM_QUESTION_MULTIPLY_ADD, ASIM_QUESTION_QUANTIZER_BUFFER,
    ASIM_QUESTION_OVERLOOKED_GROUP, ASIM_QUESTION_SHORT_SCALE, ASIM_QUESTION_QUANTIZER_OVERFLOW,
    ASIM_QUESTION_DEQUANTIZER_OVERFLOW, ASIM_QUESTION_TOKEN_SCALE_ORDER, ASIM_QUESTION_MATMUL_MULTIPLY_ADD,
    ASIM_QUESTION_MATMUL_CAST_OVERFLOW, ASIM_QUESTION_SPLIT_K, ASIM_QUESTION_FLOAT4_NAN, ASIM_QUESTION_MX_FLOAT4_BLOCKS,
    ASIM_QUESTION_MX_OVERFLOW, ASIM_QUESTION_MX_OPPOSITE_SIGNS, ASIM_QUESTION_MX_BIAS, ASIM_QUESTION_MX_CARRY
  } asim_question_e;
  typedef enum int {ASIM_ASCEND950, ASIM_ASCEND910B} asim_builtin_e;
  typedef enum int {ASIM_QUANT_MODE_PERTOKEN, ASIM_QUANT_MODE_PERCHANNEL, ASIM_QUANT_MODE_PERTENSOR} asim_quant_mode_e;
  typedef enum int {
    ASIM_PATH_RAW, ASIM_PATH_PACKED, ASIM_PATH_CUT, ASIM_PATH_MERGED, ASIM_PATH_VECTOR, ASIM_PATH_BLOCK, ASIM_PATH_MX
  } asim_path_e;
  typedef enum int {ASIM_SCALE_ORDER_ACC_FIRST, ASIM_SCALE_ORDER_SCALES_FIRST} asim_scale_order_e;
  typedef enum int {
    ASIM_NGRAPH_ROUND_NEAREST_TOWARD_INFINITY, ASIM_NGRAPH_ROUND_NEAREST_TOWARD_ZERO, ASIM_NGRAPH_ROUND_NEAREST_UPWARD,
    ASIM_NGRAPH_ROUND_NEAREST_DOWNWARD, ASIM_NGRAPH_ROUND_NEAREST_TOWARD_EVEN, ASIM_NGRAPH_ROUND_TOWARD_INFINITY,
    ASIM_NGRAPH_ROUND_TOWARD_ZERO, ASIM_NGRAPH_ROUND_UP, ASIM_NGRAPH_ROUND_DOWN
  } asim_ngraph_round_mode_e;
  typedef enum int {ASIM_DESIGN_ASSUMED, ASIM_DESIGN_OBSERVED, ASIM_DESIGN_MEASURED} asim_design_status_e;

  typedef struct packed {
    int product_rounding, int_to_float;
    int deqf16_overflow, f322bf16_overflow, finite_overflow, e4m3_overflow;
    int zero_product_sign, relu_negative, relu_nan;
    int fixpipe_nan_code, byte_nan;
    int hifloat8_saturation, float32_saturation;
    int shift_rounding, shift_narrowing;
    int special_scale, float32_subnormals;
    int int32_overflow, noquant_float32, runtime_saturation, accumulator_nan_code;
    int cast_nan_code, hybrid_overflow_band, float16_inward_overflow, integral_zero_sign, global_only_saturation;
    int divider, divider_flush_sign, divider_flush_test, scale_nan_code;
    int negative_offset_padding, merged_group_nan;
  } asim_readings;

  typedef struct packed {
    int join_, block, fraction_bits, lost_bits, result_bits, result_rounding, subnormal_operands, subnormal_results;
  } asim_accumulator_design;

  typedef struct packed {asim_accumulator_design float8, hifloat8, float16;} asim_accumulators;

  typedef struct packed {
    int fixpipe_shift, block_quant_method, unified_buffer_bytes;
    asim_readings readings;
    asim_accumulators accumulators;
  } asim_chip;

  typedef struct packed {
    int float32_operands;
    int hf32_fraction_bits;
    int deq_scale_method;
    int window_c, float32_split, float32_window, deq_scale_product;
    asim_accumulator_design float32, hf32;
    int hf32_tie;
    int kernel_family, scalar_divider, scalar_subnormals, vector_subnormals, vector_nan_code, multiply_add;
    int quantizer_buffer, overlooked_group, short_scale, quantizer_overflow, dequantizer_overflow;
    int token_scale_order, matmul_multiply_add, matmul_cast_overflow, split_k;
    int float4_nan, mx_float4_blocks, mx_overflow, mx_opposite_signs, mx_bias, mx_carry;
    int unsigned answered_chip, answered_later;
  } asim_later;

  typedef struct packed {
    asim_chip chip;
    asim_later later;
  } asim_profile;

  typedef struct packed {int source, target, round_mode, saturate;} asim_cast_config;

  typedef struct packed {int a_dtype, b_dtype, hf32, full_bias;} asim_mmad_config;

  typedef struct packed {int source, target, scaled, round_mode, relu, saturate;} asim_fixpipe_config;

  typedef struct packed {
    int source, target, block_rows, block_cols, full_scale;
    int unsigned min_scale;
  } asim_block_quant_config;

  typedef struct packed {
    int operand, batch, in_channels, out_channels, groups;
    bit [0:2][31:0] input_size, kernel_size, strides, dilations;
    bit [0:5][31:0] pads;
    int offset_x;
  } asim_conv3d_config;

  typedef struct packed {
    int source, target, quant_mode, has_smooth_scales;
    int unsigned dst_type_max;
  } asim_dynamic_quant_config;

  typedef struct packed {int source, target, round_mode, sqrt_mode, by_row, has_offset;} asim_ascend_quant_config;

  typedef struct packed {int source, scale_dtype, zero_point_dtype, target, has_zero_points;} asim_quantize_config;

  typedef struct packed {int source, scale_dtype, target, sqrt_mode, has_offset;} asim_anti_quant_config;

  typedef struct packed {int weight_dtype, bias_dtype, target, has_activate_scale, has_bias;} asim_dequant_bias_config;

  typedef struct packed {
    int source, target, round_mode, blocksize, scale_alg, last_axis;
    int unsigned dst_type_max, max_low_bound;
  } asim_mx_quant_config;

  typedef struct packed {int source, target;} asim_anti_mx_quant_config;

  typedef struct packed {int a_dtype, b_dtype, transpose_a, transpose_b, may_split;} asim_mmad_mx_config;

  typedef struct packed {
    int x1_dtype, x2_dtype, scale_dtype;
    int bias_dtype;
    int target;
    int transpose_x1, transpose_x2, has_bias, has_pertoken_scale;
    int per_channel, per_token;
    int group_m;
    int path, scale_order;
  } asim_quant_matmul_config;

  typedef struct packed {int expressed, storage, min_value, max_value, x86;} asim_shlo_config;

  typedef struct packed {int real_, quantized, round_mode, x86;} asim_ngraph_config;

  import "DPI-C" function int asim_dpi_builtin_chip(int which, output asim_chip chip);
  function automatic asim_chip asim_builtin_chip(int which);
    asim_chip chip;
    asim_dpi_require("asim_builtin_chip", asim_dpi_builtin_chip(which, chip));
    return chip;
  endfunction

  import "DPI-C" function int asim_dpi_builtin_profile(int which, output asim_profile profile);
  function automatic asim_profile asim_builtin_profile(int which);
    asim_profile profile;
    asim_dpi_require("asim_builtin_profile", asim_dpi_builtin_profile(which, profile));
    return profile;
  endfunction

  import "DPI-C" function int asim_dpi_cast_one(
      asim_chip chip, asim_cast_config cfg, longint unsigned x, output longint unsigned y);
  function automatic longint unsigned asim_cast_one(asim_chip chip, asim_cast_config cfg, longint unsigned x);
    longint unsigned y;
    asim_dpi_require("asim_cast_one", asim_dpi_cast_one(chip, cfg, x, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_cast(chandle call, asim_chip chip, asim_cast_config cfg);
  function automatic asim_codes asim_cast(asim_chip chip, asim_cast_config cfg, asim_codes x);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_cast(call, chip, cfg);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_cast", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_cast_one_with(
      asim_profile profile, asim_cast_config cfg, longint unsigned x, output longint unsigned y);
  function automatic longint unsigned asim_cast_one_with(
      asim_profile profile, asim_cast_config cfg, longint unsigned x);
    longint unsigned y;
    asim_dpi_require("asim_cast_one_with", asim_dpi_cast_one_with(profile, cfg, x, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_cast_with(chandle call, asim_profile profile, asim_cast_config cfg);
  function automatic asim_codes asim_cast_with(asim_profile profile, asim_cast_config cfg, asim_codes x);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_cast_with(call, profile, cfg);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_cast_with", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_cast_deq_one(
      asim_profile profile, int saturate, int unsigned deq_scale, int unsigned x, output int unsigned y);
  function automatic int unsigned asim_cast_deq_one(
      asim_profile profile, int saturate, int unsigned deq_scale, int unsigned x);
    int unsigned y;
    asim_dpi_require("asim_cast_deq_one", asim_dpi_cast_deq_one(profile, saturate, deq_scale, x, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_cast_deq(
      chandle call, asim_profile profile, int saturate, int unsigned deq_scale);
  function automatic asim_codes asim_cast_deq(asim_profile profile, int saturate, int unsigned deq_scale, asim_codes x);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_cast_deq(call, profile, saturate, deq_scale);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_cast_deq", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_pack_word(
      int round_mode, int unsigned scale, int unsigned offset, output longint unsigned word);
  function automatic longint unsigned asim_pack_word(int round_mode, int unsigned scale, int unsigned offset);
    longint unsigned word;
    asim_dpi_require("asim_pack_word", asim_dpi_pack_word(round_mode, scale, offset, word));
    return word;
  endfunction

  import "DPI-C" function void asim_dpi_trans_quant_param_v2(chandle call, int round_mode);
  function automatic asim_codes asim_trans_quant_param_v2(int round_mode, asim_codes scale, asim_codes offset);
    asim_codes words;
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, offset);
    asim_dpi_trans_quant_param_v2(call, round_mode);
    words = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_trans_quant_param_v2", call);
    return words;
  endfunction

  import "DPI-C" function void asim_dpi_mmad(
      chandle call, asim_chip chip, int a_dtype, int b_dtype, int m, int k, int n);
  function automatic asim_codes asim_mmad(
      asim_chip chip, int a_dtype, int b_dtype, int m, int k, int n, asim_codes a, asim_codes b, asim_codes bias);
    asim_codes c;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_send(call, bias);
    asim_dpi_mmad(call, chip, a_dtype, b_dtype, m, k, n);
    c = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_mmad", call);
    return c;
  endfunction

  import "DPI-C" function void asim_dpi_dot(
      chandle call, asim_chip chip, int a_dtype, int b_dtype, int unsigned bias, output int unsigned c);
  function automatic int unsigned asim_dot(
      asim_chip chip, int a_dtype, int b_dtype, asim_codes a, asim_codes b, int unsigned bias);
    int unsigned c;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_dot(call, chip, a_dtype, b_dtype, bias, c);
    asim_dpi_finish("asim_dot", call);
    return c;
  endfunction

  import "DPI-C" function void asim_dpi_mmad_with(
      chandle call, asim_profile profile, asim_mmad_config cfg, int m, int k, int n);
  function automatic asim_codes asim_mmad_with(
      asim_profile profile, asim_mmad_config cfg, int m, int k, int n, asim_codes a, asim_codes b, asim_codes bias);
    asim_codes c;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_send(call, bias);
    asim_dpi_mmad_with(call, profile, cfg, m, k, n);
    c = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_mmad_with", call);
    return c;
  endfunction

  import "DPI-C" function void asim_dpi_dot_with(
      chandle call, asim_profile profile, asim_mmad_config cfg, int unsigned bias, output int unsigned c);
  function automatic int unsigned asim_dot_with(
      asim_profile profile, asim_mmad_config cfg, asim_codes a, asim_codes b, int unsigned bias);
    int unsigned c;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_dot_with(call, profile, cfg, bias, c);
    asim_dpi_finish("asim_dot_with", call);
    return c;
  endfunction

  import "DPI-C" function int asim_dpi_fixpipe_one(
      asim_chip chip, asim_fixpipe_config cfg, int unsigned acc, longint unsigned word, output int unsigned y);
  function automatic int unsigned asim_fixpipe_one(
      asim_chip chip, asim_fixpipe_config cfg, int unsigned acc, longint unsigned word);
    int unsigned y;
    asim_dpi_require("asim_fixpipe_one", asim_dpi_fixpipe_one(chip, cfg, acc, word, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_fixpipe(chandle call, asim_chip chip, asim_fixpipe_config cfg, int m, int n);
  function automatic asim_codes asim_fixpipe(
      asim_chip chip, asim_fixpipe_config cfg, int m, int n, asim_codes acc, asim_codes words);
    asim_codes y;
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, acc);
    asim_dpi_send(call, words);
    asim_dpi_fixpipe(call, chip, cfg, m, n);
    y = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_fixpipe", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_divide(
      asim_chip chip, int unsigned numerator, int unsigned divisor, output int unsigned quotient);
  function automatic int unsigned asim_divide(asim_chip chip, int unsigned numerator, int unsigned divisor);
    int unsigned quotient;
    asim_dpi_require("asim_divide", asim_dpi_divide(chip, numerator, divisor, quotient));
    return quotient;
  endfunction

  import "DPI-C" function int asim_dpi_block_quant_one(
      asim_chip chip, asim_block_quant_config cfg, int unsigned amax, int unsigned x, output int unsigned y,
      output int unsigned scale);
  function automatic void asim_block_quant_one(
      asim_chip chip, asim_block_quant_config cfg, int unsigned amax, int unsigned x, output int unsigned y,
      output int unsigned scale);
    asim_dpi_require("asim_block_quant_one", asim_dpi_block_quant_one(chip, cfg, amax, x, y, scale));
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_block_quant(
      chandle call, asim_chip chip, asim_block_quant_config cfg, int batch, int m, int n);
  function automatic void asim_dynamic_block_quant(
      asim_chip chip, asim_block_quant_config cfg, int batch, int m, int n, asim_codes x, output asim_codes y,
      output asim_codes scale);
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, x);
    asim_dpi_dynamic_block_quant(call, chip, cfg, batch, m, n);
    y = asim_dpi_fetch(call, 1);
    scale = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_dynamic_block_quant", call);
  endfunction

  import "DPI-C" function int asim_dpi_conv3d_output_size(
      asim_conv3d_config cfg, output longint depth, output longint height, output longint width);
  function automatic void asim_conv3d_output_size(
      asim_conv3d_config cfg, output longint depth, output longint height, output longint width);
    asim_dpi_require("asim_conv3d_output_size", asim_dpi_conv3d_output_size(cfg, depth, height, width));
  endfunction

  import "DPI-C" function void asim_dpi_conv3d_accumulate(chandle call, asim_chip chip, asim_conv3d_config cfg);
  function automatic asim_codes asim_conv3d_accumulate(
      asim_chip chip, asim_conv3d_config cfg, asim_codes x, asim_codes filter, asim_codes bias);
    asim_codes acc;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, filter);
    asim_dpi_send(call, bias);
    asim_dpi_conv3d_accumulate(call, chip, cfg);
    acc = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_conv3d_accumulate", call);
    return acc;
  endfunction

  import "DPI-C" function void asim_dpi_quant_conv3d(chandle call, asim_chip chip, asim_conv3d_config cfg, int target);
  function automatic asim_codes asim_quant_conv3d(
      asim_chip chip, asim_conv3d_config cfg, int target, asim_codes x, asim_codes filter, asim_codes words,
      asim_codes bias);
    asim_codes y;
    chandle call = asim_dpi_begin(5);
    asim_dpi_send(call, x);
    asim_dpi_send(call, filter);
    asim_dpi_send(call, words);
    asim_dpi_send(call, bias);
    asim_dpi_quant_conv3d(call, chip, cfg, target);
    y = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_quant_conv3d", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_conv3d_accumulate_with(
      chandle call, asim_profile profile, asim_conv3d_config cfg);
  function automatic asim_codes asim_conv3d_accumulate_with(
      asim_profile profile, asim_conv3d_config cfg, asim_codes x, asim_codes filter, asim_codes bias);
    asim_codes acc;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, filter);
    asim_dpi_send(call, bias);
    asim_dpi_conv3d_accumulate_with(call, profile, cfg);
    acc = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_conv3d_accumulate_with", call);
    return acc;
  endfunction

  import "DPI-C" function void asim_dpi_quant_conv3d_with(
      chandle call, asim_profile profile, asim_conv3d_config cfg, int target);
  function automatic asim_codes asim_quant_conv3d_with(
      asim_profile profile, asim_conv3d_config cfg, int target, asim_codes x, asim_codes filter, asim_codes words,
      asim_codes bias);
    asim_codes y;
    chandle call = asim_dpi_begin(5);
    asim_dpi_send(call, x);
    asim_dpi_send(call, filter);
    asim_dpi_send(call, words);
    asim_dpi_send(call, bias);
    asim_dpi_quant_conv3d_with(call, profile, cfg, target);
    y = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_quant_conv3d_with", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_quant(
      chandle call, asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n);
  function automatic void asim_dynamic_quant(
      asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n, asim_codes x,
      asim_codes smooth_scales, output asim_codes y, output asim_codes scale);
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, smooth_scales);
    asim_dpi_dynamic_quant(call, profile, cfg, batch, m, n);
    y = asim_dpi_fetch(call, 2);
    scale = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_dynamic_quant", call);
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_quant_asymmetric(
      chandle call, asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n);
  function automatic void asim_dynamic_quant_asymmetric(
      asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n, asim_codes x,
      asim_codes smooth_scales, output asim_codes y, output asim_codes scale, output asim_codes offset);
    chandle call = asim_dpi_begin(5);
    asim_dpi_send(call, x);
    asim_dpi_send(call, smooth_scales);
    asim_dpi_dynamic_quant_asymmetric(call, profile, cfg, batch, m, n);
    y = asim_dpi_fetch(call, 2);
    scale = asim_dpi_fetch(call, 3);
    offset = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_dynamic_quant_asymmetric", call);
  endfunction

  import "DPI-C" function int asim_dpi_ascend_quant_one(
      asim_profile profile, asim_ascend_quant_config cfg, int unsigned x, int unsigned scale, int unsigned offset,
      output int unsigned y);
  function automatic int unsigned asim_ascend_quant_one(
      asim_profile profile, asim_ascend_quant_config cfg, int unsigned x, int unsigned scale, int unsigned offset);
    int unsigned y;
    asim_dpi_require("asim_ascend_quant_one", asim_dpi_ascend_quant_one(profile, cfg, x, scale, offset, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_ascend_quant_v2(
      chandle call, asim_profile profile, asim_ascend_quant_config cfg, int outer, int channels, int inner);
  function automatic asim_codes asim_ascend_quant_v2(
      asim_profile profile, asim_ascend_quant_config cfg, int outer, int channels, int inner, asim_codes x,
      asim_codes scale, asim_codes offset);
    asim_codes y;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, offset);
    asim_dpi_ascend_quant_v2(call, profile, cfg, outer, channels, inner);
    y = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_ascend_quant_v2", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_quantize_one(
      asim_profile profile, asim_quantize_config cfg, int unsigned x, int unsigned scale, int unsigned zero_point,
      output int unsigned y);
  function automatic int unsigned asim_quantize_one(
      asim_profile profile, asim_quantize_config cfg, int unsigned x, int unsigned scale, int unsigned zero_point);
    int unsigned y;
    asim_dpi_require("asim_quantize_one", asim_dpi_quantize_one(profile, cfg, x, scale, zero_point, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_quantize(
      chandle call, asim_profile profile, asim_quantize_config cfg, int outer, int channels, int inner);
  function automatic asim_codes asim_quantize(
      asim_profile profile, asim_quantize_config cfg, int outer, int channels, int inner, asim_codes x,
      asim_codes scales, asim_codes zero_points);
    asim_codes y;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scales);
    asim_dpi_send(call, zero_points);
    asim_dpi_quantize(call, profile, cfg, outer, channels, inner);
    y = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_quantize", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_ascend_anti_quant_one(
      asim_profile profile, asim_anti_quant_config cfg, int unsigned x, int unsigned scale, int unsigned offset,
      output int unsigned y);
  function automatic int unsigned asim_ascend_anti_quant_one(
      asim_profile profile, asim_anti_quant_config cfg, int unsigned x, int unsigned scale, int unsigned offset);
    int unsigned y;
    asim_dpi_require("asim_ascend_anti_quant_one", asim_dpi_ascend_anti_quant_one(profile, cfg, x, scale, offset, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_ascend_anti_quant_v2(
      chandle call, asim_profile profile, asim_anti_quant_config cfg, int outer, int channels, int inner);
  function automatic asim_codes asim_ascend_anti_quant_v2(
      asim_profile profile, asim_anti_quant_config cfg, int outer, int channels, int inner, asim_codes x,
      asim_codes scale, asim_codes offset);
    asim_codes y;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, offset);
    asim_dpi_ascend_anti_quant_v2(call, profile, cfg, outer, channels, inner);
    y = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_ascend_anti_quant_v2", call);
    return y;
  endfunction

  import "DPI-C" function int asim_dpi_dequant_bias_one(
      asim_profile profile, asim_dequant_bias_config cfg, int unsigned x, int unsigned weight_scale,
      int unsigned activate_scale, int unsigned bias, output int unsigned y);
  function automatic int unsigned asim_dequant_bias_one(
      asim_profile profile, asim_dequant_bias_config cfg, int unsigned x, int unsigned weight_scale,
      int unsigned activate_scale, int unsigned bias);
    int unsigned y;
    asim_dpi_require("asim_dequant_bias_one", asim_dpi_dequant_bias_one(
        profile, cfg, x, weight_scale, activate_scale, bias, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dequant_bias(
      chandle call, asim_profile profile, asim_dequant_bias_config cfg, int m, int n);
  function automatic asim_codes asim_dequant_bias(
      asim_profile profile, asim_dequant_bias_config cfg, int m, int n, asim_codes x, asim_codes weight_scale,
      asim_codes activate_scale, asim_codes bias);
    asim_codes y;
    chandle call = asim_dpi_begin(5);
    asim_dpi_send(call, x);
    asim_dpi_send(call, weight_scale);
    asim_dpi_send(call, activate_scale);
    asim_dpi_send(call, bias);
    asim_dpi_dequant_bias(call, profile, cfg, m, n);
    y = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_dequant_bias", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_mx_quant(
      chandle call, asim_profile profile, asim_mx_quant_config cfg, int outer, int size, int inner);
  function automatic void asim_dynamic_mx_quant(
      asim_profile profile, asim_mx_quant_config cfg, int outer, int size, int inner, asim_codes x, output asim_codes y,
      output asim_codes mxscale);
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, x);
    asim_dpi_dynamic_mx_quant(call, profile, cfg, outer, size, inner);
    y = asim_dpi_fetch(call, 1);
    mxscale = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_dynamic_mx_quant", call);
  endfunction

  import "DPI-C" function int asim_dpi_anti_mx_quant_one(
      asim_profile profile, asim_anti_mx_quant_config cfg, int unsigned x, int unsigned mxscale, output int unsigned y);
  function automatic int unsigned asim_anti_mx_quant_one(
      asim_profile profile, asim_anti_mx_quant_config cfg, int unsigned x, int unsigned mxscale);
    int unsigned y;
    asim_dpi_require("asim_anti_mx_quant_one", asim_dpi_anti_mx_quant_one(profile, cfg, x, mxscale, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_anti_mx_quant(
      chandle call, asim_profile profile, asim_anti_mx_quant_config cfg, int m, int n);
  function automatic asim_codes asim_anti_mx_quant(
      asim_profile profile, asim_anti_mx_quant_config cfg, int m, int n, asim_codes x, asim_codes mxscale);
    asim_codes y;
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, x);
    asim_dpi_send(call, mxscale);
    asim_dpi_anti_mx_quant(call, profile, cfg, m, n);
    y = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_anti_mx_quant", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_mmad_mx(
      chandle call, asim_profile profile, asim_mmad_mx_config cfg, int m, int k, int n);
  function automatic asim_codes asim_mmad_mx(
      asim_profile profile, asim_mmad_mx_config cfg, int m, int k, int n, asim_codes a, asim_codes b,
      asim_codes a_scale, asim_codes b_scale, asim_codes bias);
    asim_codes c;
    chandle call = asim_dpi_begin(6);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_send(call, a_scale);
    asim_dpi_send(call, b_scale);
    asim_dpi_send(call, bias);
    asim_dpi_mmad_mx(call, profile, cfg, m, k, n);
    c = asim_dpi_fetch(call, 5);
    asim_dpi_finish("asim_mmad_mx", call);
    return c;
  endfunction

  import "DPI-C" function void asim_dpi_dot_mx(
      chandle call, asim_profile profile, asim_mmad_mx_config cfg, int unsigned bias, output int unsigned c);
  function automatic int unsigned asim_dot_mx(
      asim_profile profile, asim_mmad_mx_config cfg, asim_codes a, asim_codes b, asim_codes a_scale, asim_codes b_scale,
      int unsigned bias);
    int unsigned c;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_send(call, a_scale);
    asim_dpi_send(call, b_scale);
    asim_dpi_dot_mx(call, profile, cfg, bias, c);
    asim_dpi_finish("asim_dot_mx", call);
    return c;
  endfunction

  import "DPI-C" function int asim_dpi_quant_matmul_route(
      asim_profile profile, asim_quant_matmul_config cfg, int batch, int m, int k, int n, output int path,
      output int scale_order);
  function automatic void asim_quant_matmul_route(
      asim_profile profile, asim_quant_matmul_config cfg, int batch, int m, int k, int n, output int path,
      output int scale_order);
    asim_dpi_require("asim_quant_matmul_route", asim_dpi_quant_matmul_route(
        profile, cfg, batch, m, k, n, path, scale_order));
  endfunction

  import "DPI-C" function int asim_dpi_quant_matmul_one(
      asim_profile profile, asim_quant_matmul_config cfg, int unsigned acc, longint unsigned scale, int unsigned bias,
      int unsigned pertoken_scale, output int unsigned y);
  function automatic int unsigned asim_quant_matmul_one(
      asim_profile profile, asim_quant_matmul_config cfg, int unsigned acc, longint unsigned scale, int unsigned bias,
      int unsigned pertoken_scale);
    int unsigned y;
    asim_dpi_require("asim_quant_matmul_one", asim_dpi_quant_matmul_one(
        profile, cfg, acc, scale, bias, pertoken_scale, y));
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_quant_batch_matmul(
      chandle call, asim_profile profile, asim_quant_matmul_config cfg, int m, int k, int n);
  function automatic asim_codes asim_quant_batch_matmul(
      asim_profile profile, asim_quant_matmul_config cfg, int m, int k, int n, asim_codes x1, asim_codes x2,
      asim_codes scale, asim_codes bias, asim_codes pertoken_scale);
    asim_codes y;
    chandle call = asim_dpi_begin(6);
    asim_dpi_send(call, x1);
    asim_dpi_send(call, x2);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, bias);
    asim_dpi_send(call, pertoken_scale);
    asim_dpi_quant_batch_matmul(call, profile, cfg, m, k, n);
    y = asim_dpi_fetch(call, 5);
    asim_dpi_finish("asim_quant_batch_matmul", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_shlo_quantize(
      chandle call, asim_shlo_config cfg, int unsigned zero_point, int unsigned scale_inv);
  function automatic asim_codes asim_shlo_quantize(
      asim_shlo_config cfg, asim_codes x, int unsigned zero_point, int unsigned scale_inv);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_shlo_quantize(call, cfg, zero_point, scale_inv);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_shlo_quantize", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_shlo_dequantize(
      chandle call, asim_shlo_config cfg, int unsigned zero_point, int unsigned scale);
  function automatic asim_codes asim_shlo_dequantize(
      asim_shlo_config cfg, asim_codes x, int unsigned zero_point, int unsigned scale);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_shlo_dequantize(call, cfg, zero_point, scale);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_shlo_dequantize", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_ngraph_quantize(chandle call, asim_ngraph_config cfg, longint unsigned axes);
  function automatic asim_codes asim_ngraph_quantize(
      asim_ngraph_config cfg, asim_shape shape, longint unsigned axes, asim_codes x, asim_codes scale,
      asim_codes zero_point);
    asim_codes y;
    chandle call = asim_dpi_begin(5);
    asim_dpi_send_shape(call, shape);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, zero_point);
    asim_dpi_ngraph_quantize(call, cfg, axes);
    y = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_ngraph_quantize", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_ngraph_dequantize(chandle call, asim_ngraph_config cfg, longint unsigned axes);
  function automatic asim_codes asim_ngraph_dequantize(
      asim_ngraph_config cfg, asim_shape shape, longint unsigned axes, asim_codes x, asim_codes scale,
      asim_codes zero_point);
    asim_codes y;
    chandle call = asim_dpi_begin(5);
    asim_dpi_send_shape(call, shape);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, zero_point);
    asim_dpi_ngraph_dequantize(call, cfg, axes);
    y = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_ngraph_dequantize", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_cast_settled(chandle call, asim_profile profile, asim_cast_config cfg);
  function automatic asim_codes asim_cast_settled(asim_profile profile, asim_cast_config cfg, asim_codes x);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_cast_settled(call, profile, cfg);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_cast_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_cast_deq_settled(
      chandle call, asim_profile profile, int saturate, int unsigned deq_scale);
  function automatic asim_codes asim_cast_deq_settled(
      asim_profile profile, int saturate, int unsigned deq_scale, asim_codes x);
    asim_codes y;
    chandle call = asim_dpi_begin(2);
    asim_dpi_send(call, x);
    asim_dpi_cast_deq_settled(call, profile, saturate, deq_scale);
    y = asim_dpi_fetch(call, 1);
    asim_dpi_finish("asim_cast_deq_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_fixpipe_settled(
      chandle call, asim_profile profile, asim_fixpipe_config cfg, int m, int n);
  function automatic asim_codes asim_fixpipe_settled(
      asim_profile profile, asim_fixpipe_config cfg, int m, int n, asim_codes acc, asim_codes words);
    asim_codes y;
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, acc);
    asim_dpi_send(call, words);
    asim_dpi_fixpipe_settled(call, profile, cfg, m, n);
    y = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_fixpipe_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_block_quant_settled(
      chandle call, asim_profile profile, asim_block_quant_config cfg, int batch, int m, int n);
  function automatic void asim_dynamic_block_quant_settled(
      asim_profile profile, asim_block_quant_config cfg, int batch, int m, int n, asim_codes x, output asim_codes y,
      output asim_codes scale);
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, x);
    asim_dpi_dynamic_block_quant_settled(call, profile, cfg, batch, m, n);
    y = asim_dpi_fetch(call, 1);
    scale = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_dynamic_block_quant_settled", call);
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_quant_settled(
      chandle call, asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n);
  function automatic void asim_dynamic_quant_settled(
      asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n, asim_codes x,
      asim_codes smooth_scales, output asim_codes y, output asim_codes scale);
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, smooth_scales);
    asim_dpi_dynamic_quant_settled(call, profile, cfg, batch, m, n);
    y = asim_dpi_fetch(call, 2);
    scale = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_dynamic_quant_settled", call);
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_quant_asymmetric_settled(
      chandle call, asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n);
  function automatic void asim_dynamic_quant_asymmetric_settled(
      asim_profile profile, asim_dynamic_quant_config cfg, int batch, int m, int n, asim_codes x,
      asim_codes smooth_scales, output asim_codes y, output asim_codes scale, output asim_codes offset);
    chandle call = asim_dpi_begin(5);
    asim_dpi_send(call, x);
    asim_dpi_send(call, smooth_scales);
    asim_dpi_dynamic_quant_asymmetric_settled(call, profile, cfg, batch, m, n);
    y = asim_dpi_fetch(call, 2);
    scale = asim_dpi_fetch(call, 3);
    offset = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_dynamic_quant_asymmetric_settled", call);
  endfunction

  import "DPI-C" function void asim_dpi_ascend_quant_v2_settled(
      chandle call, asim_profile profile, asim_ascend_quant_config cfg, int outer, int channels, int inner);
  function automatic asim_codes asim_ascend_quant_v2_settled(
      asim_profile profile, asim_ascend_quant_config cfg, int outer, int channels, int inner, asim_codes x,
      asim_codes scale, asim_codes offset);
    asim_codes y;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, offset);
    asim_dpi_ascend_quant_v2_settled(call, profile, cfg, outer, channels, inner);
    y = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_ascend_quant_v2_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_quantize_settled(
      chandle call, asim_profile profile, asim_quantize_config cfg, int outer, int channels, int inner);
  function automatic asim_codes asim_quantize_settled(
      asim_profile profile, asim_quantize_config cfg, int outer, int channels, int inner, asim_codes x,
      asim_codes scales, asim_codes zero_points);
    asim_codes y;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scales);
    asim_dpi_send(call, zero_points);
    asim_dpi_quantize_settled(call, profile, cfg, outer, channels, inner);
    y = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_quantize_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_ascend_anti_quant_v2_settled(
      chandle call, asim_profile profile, asim_anti_quant_config cfg, int outer, int channels, int inner);
  function automatic asim_codes asim_ascend_anti_quant_v2_settled(
      asim_profile profile, asim_anti_quant_config cfg, int outer, int channels, int inner, asim_codes x,
      asim_codes scale, asim_codes offset);
    asim_codes y;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, x);
    asim_dpi_send(call, scale);
    asim_dpi_send(call, offset);
    asim_dpi_ascend_anti_quant_v2_settled(call, profile, cfg, outer, channels, inner);
    y = asim_dpi_fetch(call, 3);
    asim_dpi_finish("asim_ascend_anti_quant_v2_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dequant_bias_settled(
      chandle call, asim_profile profile, asim_dequant_bias_config cfg, int m, int n);
  function automatic asim_codes asim_dequant_bias_settled(
      asim_profile profile, asim_dequant_bias_config cfg, int m, int n, asim_codes x, asim_codes weight_scale,
      asim_codes activate_scale, asim_codes bias);
    asim_codes y;
    chandle call = asim_dpi_begin(5);
    asim_dpi_send(call, x);
    asim_dpi_send(call, weight_scale);
    asim_dpi_send(call, activate_scale);
    asim_dpi_send(call, bias);
    asim_dpi_dequant_bias_settled(call, profile, cfg, m, n);
    y = asim_dpi_fetch(call, 4);
    asim_dpi_finish("asim_dequant_bias_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dynamic_mx_quant_settled(
      chandle call, asim_profile profile, asim_mx_quant_config cfg, int outer, int size, int inner);
  function automatic void asim_dynamic_mx_quant_settled(
      asim_profile profile, asim_mx_quant_config cfg, int outer, int size, int inner, asim_codes x, output asim_codes y,
      output asim_codes mxscale);
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, x);
    asim_dpi_dynamic_mx_quant_settled(call, profile, cfg, outer, size, inner);
    y = asim_dpi_fetch(call, 1);
    mxscale = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_dynamic_mx_quant_settled", call);
  endfunction

  import "DPI-C" function void asim_dpi_anti_mx_quant_settled(
      chandle call, asim_profile profile, asim_anti_mx_quant_config cfg, int m, int n);
  function automatic asim_codes asim_anti_mx_quant_settled(
      asim_profile profile, asim_anti_mx_quant_config cfg, int m, int n, asim_codes x, asim_codes mxscale);
    asim_codes y;
    chandle call = asim_dpi_begin(3);
    asim_dpi_send(call, x);
    asim_dpi_send(call, mxscale);
    asim_dpi_anti_mx_quant_settled(call, profile, cfg, m, n);
    y = asim_dpi_fetch(call, 2);
    asim_dpi_finish("asim_anti_mx_quant_settled", call);
    return y;
  endfunction

  import "DPI-C" function void asim_dpi_dot_settled(
      chandle call, asim_profile profile, asim_mmad_config cfg, int design_status, int least_fraction_bits,
      int unsigned bias, output int is_settled);
  function automatic int asim_dot_settled(
      asim_profile profile, asim_mmad_config cfg, int design_status, int least_fraction_bits, asim_codes a,
      asim_codes b, asim_codes a_scale, asim_codes b_scale, int unsigned bias);
    int is_settled;
    chandle call = asim_dpi_begin(4);
    asim_dpi_send(call, a);
    asim_dpi_send(call, b);
    asim_dpi_send(call, a_scale);
    asim_dpi_send(call, b_scale);
    asim_dpi_dot_settled(call, profile, cfg, design_status, least_fraction_bits, bias, is_settled);
    asim_dpi_finish("asim_dot_settled", call);
    return is_settled;
  endfunction

  // END GENERATED

  // ---- One reading changed, by the names that a TOML profile uses ----

  import "DPI-C" function string asim_dpi_readings_of(string question);
  import "DPI-C" function int asim_dpi_set_reading(
      inout asim_profile profile, input string question, input string reading);

  function automatic asim_profile asim_dpi_answer(string caller, asim_profile profile, string question, string reading);
    asim_profile changed = profile;
    string allowed = asim_dpi_readings_of(question);
    int status = asim_dpi_set_reading(changed, question, reading);
    if (allowed == "") $fatal(1, "%s: no open question is named '%s'", caller, question);
    if (status == ASIM_BAD_VALUE) $fatal(1, "%s: %s is '%s'; allowed: %s", caller, question, reading, allowed);
    asim_dpi_require(caller, status);
    return changed;
  endfunction

  function automatic asim_profile asim_profile_with_reading(asim_profile profile, string question, string reading);
    return asim_dpi_answer("asim_profile_with_reading", profile, question, reading);
  endfunction

  function automatic asim_chip asim_with_reading(asim_chip chip, string question, string reading);
    asim_profile changed = '0;
    changed.chip = chip;
    changed = asim_dpi_answer("asim_with_reading", changed, question, reading);
    if (changed.later != '0) $fatal(1, "asim_with_reading: a chip cannot hold %s; use an asim_profile", question);
    return changed.chip;
  endfunction

  // ---- One element of a mask or of a framework quantizer, which in C is an array of one ----

  function automatic asim_codes asim_dpi_single(longint unsigned code);
    asim_codes codes = new[1];
    codes[0] = code;
    return codes;
  endfunction

  function automatic bit asim_cast_settled_one(asim_profile profile, asim_cast_config cfg, longint unsigned x);
    asim_codes settled = asim_cast_settled(profile, cfg, asim_dpi_single(x));
    return settled[0] != 0;
  endfunction

  function automatic bit asim_fixpipe_settled_one(
      asim_profile profile, asim_fixpipe_config cfg, int unsigned acc, longint unsigned word);
    asim_codes words, settled;
    if (cfg.scaled != 0) words = asim_dpi_single(word);
    settled = asim_fixpipe_settled(profile, cfg, 1, 1, asim_dpi_single(64'(acc)), words);
    return settled[0] != 0;
  endfunction

  function automatic int unsigned asim_shlo_quantize_one(
      asim_shlo_config cfg, int unsigned x, int unsigned zero_point, int unsigned scale_inv);
    asim_codes y = asim_shlo_quantize(cfg, asim_dpi_single(64'(x)), zero_point, scale_inv);
    return 32'(y[0]);
  endfunction

  function automatic int unsigned asim_shlo_dequantize_one(
      asim_shlo_config cfg, int unsigned x, int unsigned zero_point, int unsigned scale);
    asim_codes y = asim_shlo_dequantize(cfg, asim_dpi_single(64'(x)), zero_point, scale);
    return 32'(y[0]);
  endfunction

  function automatic int unsigned asim_ngraph_quantize_one(
      asim_ngraph_config cfg, longint unsigned x, longint unsigned scale, int unsigned zero_point);
    asim_shape scalar;
    asim_codes y = asim_ngraph_quantize(
        cfg, scalar, 0, asim_dpi_single(x), asim_dpi_single(scale), asim_dpi_single(64'(zero_point)));
    return 32'(y[0]);
  endfunction

  function automatic longint unsigned asim_ngraph_dequantize_one(
      asim_ngraph_config cfg, int unsigned x, longint unsigned scale, int unsigned zero_point);
    asim_shape scalar;
    asim_codes y = asim_ngraph_dequantize(
        cfg, scalar, 0, asim_dpi_single(64'(x)), asim_dpi_single(scale), asim_dpi_single(64'(zero_point)));
    return y[0];
  endfunction

endpackage
// verilator lint_restore

`endif
