#include "fixpipe_unit.h"

#include "../arguments.h"
#include "hifloat8.h"
#include "scale_rule.h"

static uint64_t targets_of(int32_t source, bool scaled)
{
    if (source == ASIM_INT32) return scaled ? BYTE_INTEGERS | DTYPE(FLOAT16) | DTYPE(BFLOAT16) : DTYPE(INT32);
    if (source != ASIM_FLOAT32) return 0;
    return scaled ? WIDE_FLOATS | BYTE_INTEGERS | DTYPE(FLOAT8_E4M3FN) | DTYPE(HIFLOAT8) : WIDE_FLOATS;
}

static asim_encoding output_encoding(const asim_readings *readings, const asim_fixpipe_config *config)
{
    bool saturate = config->saturate;
    if (config->target == ASIM_FLOAT32 && readings->float32_saturation == ASIM_FLOAT32_SATURATION_IGNORED)
        saturate = false;
    asim_encoding encoding = encoding_of(asim_format_of(config->target), config->round_mode, saturate);
    encoding.nan_code = readings->fixpipe_nan_code;

    if (config->target == ASIM_HIFLOAT8 && readings->hifloat8_saturation == ASIM_HIFLOAT8_SATURATION_IGNORED)
        encoding.clamps_overflow = encoding.clamps_infinity = false;
    if (saturate || !is_among(config->target, DTYPE(FLOAT16) | DTYPE(BFLOAT16))) return encoding;

    bool deqf16 = config->source == ASIM_INT32 && config->target == ASIM_FLOAT16;
    bool f322bf16 = !config->scaled && config->target == ASIM_BFLOAT16;
    encoding.clamps_infinity = (deqf16 && readings->deqf16_overflow == ASIM_DEQF16_OVERFLOW_CLAMP) ||
                               (f322bf16 && readings->f322bf16_overflow == ASIM_F322BF16_OVERFLOW_CLAMP);
    encoding.clamps_overflow =
        encoding.clamps_infinity || (!deqf16 && readings->finite_overflow == ASIM_FINITE_OVERFLOW_CLAMP);
    return encoding;
}

asim_status asim_plan_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, asim_fixpipe_plan *plan)
{
    RETURN_IF_FAILED(asim_check_chip(chip));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_flag(config->scaled) || !is_flag(config->relu) || !is_flag(config->saturate)) return ASIM_BAD_MODE;
    if (!is_among(config->target, targets_of(config->source, config->scaled))) return ASIM_BAD_DTYPE;
    bool hybrid = config->target == ASIM_HIFLOAT8 && config->round_mode == ASIM_HYBRID;
    if (!hybrid && config->round_mode != asim_format_of(config->target)->nearest_mode) return ASIM_BAD_MODE;

    plan->chip = chip;
    plan->config = *config;
    plan->encoding = output_encoding(&chip->readings, config);
    plan->overflows_before_rounding =
        config->target == ASIM_FLOAT8_E4M3FN && chip->readings.e4m3_overflow == ASIM_E4M3_OVERFLOW_BEFORE_ROUNDING;
    return ASIM_OK;
}

static int64_t shifted_to_int16(const asim_readings *readings, int64_t acc, uint64_t word)
{
    int n = (int)low_bits(word >> WORD_SHIFT_AT, WORD_SHIFT_BITS);
    int places = readings->shift_rounding == ASIM_SHIFT_ROUNDING_BY_N ? n : n + 1;
    if (readings->shift_rounding == ASIM_SHIFT_ROUNDING_HALF_UP) acc += INT64_C(1) << n;
    acc = signed_units_in(round_to_unit(whole_number(acc), places, ASIM_FLOOR), places);
    if (readings->shift_narrowing == ASIM_SHIFT_NARROWING_WRAP) return sign_extended((uint64_t)acc, 16);
    return clamped(acc, INT16_MIN, INT16_MAX);
}

static asim_number integer_as_float(const asim_chip *chip, uint32_t code, uint64_t word)
{
    int64_t acc = sign_extended(code, 32);
    if (chip->fixpipe_shift && (word >> WORD_SHIFT_ENABLE_AT & 1)) acc = shifted_to_int16(&chip->readings, acc, word);
    int32_t reading = chip->readings.int_to_float;
    if (reading == ASIM_INT_TO_FLOAT_EXACT) return whole_number(acc);
    int32_t mode = reading == ASIM_INT_TO_FLOAT_RINT ? ASIM_RINT : ASIM_TRUNC;
    return round_to_precision(whole_number(acc), asim_float32.fraction_bits, mode);
}

static asim_number flushed_if_read_so(const asim_readings *readings, asim_number x)
{
    return readings->float32_subnormals == ASIM_FLOAT32_SUBNORMALS_FLUSHED ? flushed_below(x, FLOAT32_MIN_EXPONENT) : x;
}

static asim_number scale_of(const asim_readings *readings, uint64_t word)
{
    asim_number scale = word_scale(readings, word);
    return readings->special_scale == ASIM_SPECIAL_SCALE_IEEE ? flushed_if_read_so(readings, scale) : scale;
}

static bool relu_stops(const asim_fixpipe_plan *plan, asim_number x)
{
    if (!plan->config.relu) return false;
    return is_nan(x) ? plan->chip->readings.relu_nan == ASIM_RELU_NAN_ZERO : is_below_zero(x);
}

/* What takes the product's place when ReLU stops x. */
static asim_number relu_product(const asim_readings *readings, asim_number x)
{
    bool multiplies = !is_nan(x) && readings->relu_negative == ASIM_RELU_NEGATIVE_TIMES_ZERO;
    return multiplies ? asim_product_of(x, signed_zero(false)) : signed_zero(false);
}

static asim_number narrowed_product(const asim_readings *readings, asim_number exact)
{
    if (!is_ordinary(exact) || readings->product_rounding == ASIM_PRODUCT_ROUNDING_EXACT) return exact;
    if (readings->product_rounding == ASIM_PRODUCT_ROUNDING_RINT) return asim_nearest(&asim_float32, exact);
    asim_encoding toward_zero = encoding_of(&asim_float32, ASIM_TRUNC, true);
    return asim_decode(&asim_float32, asim_encode_float(&toward_zero, exact));
}

static asim_number scaled_value(const asim_fixpipe_plan *plan, uint32_t acc, uint64_t word)
{
    const asim_readings *readings = &plan->chip->readings;
    asim_number x = plan->config.source == ASIM_INT32 ? integer_as_float(plan->chip, acc, word)
                                                      : flushed_if_read_so(readings, asim_decode(&asim_float32, acc));
    if (relu_stops(plan, x)) return relu_product(readings, x);
    if (is_nan(x)) return x;

    asim_number exact = asim_product_of(x, scale_of(readings, word));
    if (is_zero(exact) && readings->zero_product_sign == ASIM_ZERO_PRODUCT_SIGN_POSITIVE) return signed_zero(false);
    return narrowed_product(readings, flushed_if_read_so(readings, exact));
}

static uint64_t narrow_to_byte(const asim_readings *readings, asim_number product, uint64_t word)
{
    if (is_nan(product) && readings->byte_nan == ASIM_BYTE_NAN_ZERO) return 0;
    int64_t value = asim_clamped_integer(product, ASIM_RINT, WORD_OFFSET_MIN, WORD_OFFSET_MAX) + word_offset(word);
    value = word >> WORD_SIGNED_AT & 1 ? clamped(value, INT8_MIN, INT8_MAX) : clamped(value, 0, UINT8_MAX);
    return low_bits((uint64_t)value, 8);
}

static uint64_t narrow_to_float(const asim_fixpipe_plan *plan, asim_number product)
{
    const asim_readings *readings = &plan->chip->readings;
    if (plan->config.round_mode == ASIM_HYBRID)
        product = asim_round_hybrid(readings, &asim_float32, asim_nearest_code(&asim_float32, product));
    if (plan->overflows_before_rounding && asim_exceeds(plan->encoding.format, product))
        product = signed_infinity(product.negative);
    return asim_encode_float(&plan->encoding, product);
}

static bool is_copy(const asim_fixpipe_plan *plan)
{
    const asim_fixpipe_config *config = &plan->config;
    if (config->scaled || config->source != config->target) return false;
    return config->source == ASIM_INT32 || plan->chip->readings.noquant_float32 == ASIM_NOQUANT_FLOAT32_COPY;
}

static uint32_t copied(const asim_fixpipe_plan *plan, uint32_t acc)
{
    asim_number x = asim_decode(plan->encoding.format, acc);
    if (!relu_stops(plan, x)) return acc;
    if (plan->config.source == ASIM_INT32) return 0;
    return (uint32_t)asim_nearest_code(&asim_float32, relu_product(&plan->chip->readings, x));
}

uint32_t asim_fixpipe_code(const asim_fixpipe_plan *plan, uint32_t acc, uint64_t word)
{
    if (is_copy(plan)) return copied(plan, acc);
    asim_number product = scaled_value(plan, acc, plan->config.scaled ? word : WORD_OF_ONE);
    if (is_float_format(plan->encoding.format)) return (uint32_t)narrow_to_float(plan, product);
    return (uint32_t)narrow_to_byte(&plan->chip->readings, product, word);
}
