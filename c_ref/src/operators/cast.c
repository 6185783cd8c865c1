/* The Cast instruction. */
#include "../arguments.h"
#include "../kernels/choice.h"
#include "../kernels/elementwise.h"
#include "../units/hifloat8.h"
#include "../units/scale_rule.h"
#include "../units/vector_alu.h"

typedef struct {
    const asim_readings *readings;
    const asim_format *source;
    asim_encoding encoding;
    int32_t inward_overflow; /* an ASIM_FLOAT16_INWARD_OVERFLOW_*; the default for other targets */
    bool nan_keeps_sign;     /* where it becomes a zero */
} cast_plan;

static uint64_t targets_of(int32_t source)
{
    switch (source) {
    case ASIM_FLOAT32: return WIDE_FLOATS | BYTE_FLOATS | DTYPE(INT16) | DTYPE(INT32) | DTYPE(INT64);
    case ASIM_FLOAT16:
        return DTYPE(FLOAT32) | DTYPE(BFLOAT16) | BYTE_FLOATS | DTYPE(INT4) | BYTE_INTEGERS | DTYPE(INT16) |
               DTYPE(INT32);
    case ASIM_BFLOAT16:
        return DTYPE(FLOAT32) | DTYPE(FLOAT16) | BYTE_FLOATS | NIBBLE_FLOATS | DTYPE(FLOAT8_E8M0FNU) | DTYPE(INT32);
    case ASIM_FLOAT4_E2M1FN:
    case ASIM_FLOAT4_E1M2:
    case ASIM_FLOAT8_E8M0FNU: return DTYPE(BFLOAT16);
    case ASIM_FLOAT8_E4M3FN:
    case ASIM_FLOAT8_E5M2: return DTYPE(FLOAT32);
    case ASIM_HIFLOAT8: return DTYPE(FLOAT32) | DTYPE(FLOAT16);
    case ASIM_INT4: return DTYPE(FLOAT16) | DTYPE(BFLOAT16) | DTYPE(INT16);
    case ASIM_INT8: return DTYPE(FLOAT16) | DTYPE(INT16) | DTYPE(INT32);
    case ASIM_UINT8: return DTYPE(FLOAT16) | DTYPE(UINT16) | DTYPE(UINT32);
    case ASIM_INT16: return DTYPE(FLOAT32) | DTYPE(FLOAT16) | DTYPE(INT4) | DTYPE(UINT8) | DTYPE(INT32) | DTYPE(UINT32);
    case ASIM_UINT16: return DTYPE(UINT8) | DTYPE(UINT32);
    case ASIM_INT32: return DTYPE(FLOAT32) | DTYPE(UINT8) | DTYPE(INT16) | DTYPE(UINT16) | DTYPE(INT64);
    case ASIM_UINT32: return DTYPE(UINT8) | DTYPE(INT16) | DTYPE(UINT16);
    case ASIM_INT64: return DTYPE(FLOAT32) | DTYPE(INT32);
    default: return 0;
    }
}

static bool is_pair(const asim_cast_config *config, int32_t source, int32_t target)
{
    return config->source == source && config->target == target;
}

static bool has_round_mode(const asim_cast_config *config)
{
    int32_t mode = config->round_mode;
    if (config->target == ASIM_HIFLOAT8) return mode == ASIM_ROUND || mode == ASIM_HYBRID;
    if (is_among(config->target, OCP_FLOATS)) return mode == ASIM_RINT;
    return in_range(mode, ASIM_RINT, is_pair(config, ASIM_FLOAT32, ASIM_FLOAT16) ? ASIM_ODD : ASIM_TRUNC);
}

static bool saturates(const asim_readings *readings, const asim_cast_config *config)
{
    if (config->target == ASIM_FLOAT32) return false;
    if (is_pair(config, ASIM_INT16, ASIM_UINT32)) return true;
    if (is_pair(config, ASIM_FLOAT16, ASIM_BFLOAT16) || is_pair(config, ASIM_HIFLOAT8, ASIM_FLOAT16))
        return config->saturate && readings->global_only_saturation == ASIM_GLOBAL_ONLY_SATURATION_APPLIES;
    return config->saturate;
}

static asim_status plan_cast(const asim_profile *profile, const asim_cast_config *config, cast_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->target, targets_of(config->source))) return ASIM_BAD_DTYPE;
    if (!has_round_mode(config) || !is_flag(config->saturate)) return ASIM_BAD_MODE;

    const asim_chip *chip = &profile->chip;
    plan->readings = &chip->readings;
    plan->nan_keeps_sign =
        is_among(config->target, NIBBLE_FLOATS) && profile->later.float4_nan == ASIM_FLOAT4_NAN_SIGNED;
    plan->source = asim_format_of(config->source);
    plan->encoding = encoding_of(asim_format_of(config->target), config->round_mode, saturates(plan->readings, config));
    plan->inward_overflow = config->target == ASIM_FLOAT16 ? chip->readings.float16_inward_overflow : 0;
    if (is_among(config->target, WIDE_FLOATS)) plan->encoding.nan_code = chip->readings.cast_nan_code;
    return ASIM_OK;
}

static asim_number integral_value(const cast_plan *plan, asim_number x)
{
    asim_number rounded = round_to_unit(x, 0, plan->encoding.round_mode);
    bool keeps_sign = !is_zero(x) && plan->readings->integral_zero_sign == ASIM_INTEGRAL_ZERO_SIGN_NEGATIVE;
    return is_zero(rounded) && !keeps_sign ? signed_zero(false) : rounded;
}

static bool rounds_inward(int32_t mode, asim_number x)
{
    return mode == ASIM_TRUNC || mode == ASIM_ODD || mode == (x.negative ? ASIM_CEIL : ASIM_FLOOR);
}

/* The default reading needs nothing done: from 65536 on, the rounded value overflows by itself. */
static asim_number judge_inward_overflow(const cast_plan *plan, asim_number x)
{
    const asim_format *target = plan->encoding.format;
    if (!is_finite(x) || !rounds_inward(plan->encoding.round_mode, x) || !asim_exceeds(target, x)) return x;
    if (plan->inward_overflow == ASIM_FLOAT16_INWARD_OVERFLOW_ABOVE_65504) return signed_infinity(x.negative);
    return with_sign(asim_decode(target, target->max_code), x.negative);
}

static uint64_t cast_code(const cast_plan *plan, uint64_t code)
{
    const asim_encoding *encoding = &plan->encoding;
    if (plan->source->dtype == ASIM_FLOAT8_E8M0FNU) return bfloat16_of_e8m0(code);
    if (encoding->format->dtype == ASIM_FLOAT8_E8M0FNU) return e8m0_of_bfloat16(code);
    if (encoding->round_mode == ASIM_HYBRID)
        return asim_encode(encoding, asim_round_hybrid(plan->readings, plan->source, code));

    asim_number x = asim_decode(plan->source, code);
    if (plan->nan_keeps_sign && is_nan(x)) x = signed_zero(x.negative);
    if (encoding->format == plan->source) x = integral_value(plan, x);
    if (plan->inward_overflow) x = judge_inward_overflow(plan, x);
    return asim_encode(encoding, x);
}

asim_status asim_cast_one_with(const asim_profile *profile, const asim_cast_config *config, uint64_t x, uint64_t *y)
{
    cast_plan plan;
    RETURN_IF_FAILED(plan_cast(profile, config, &plan));
    if (!y) return ASIM_NULL_POINTER;
    *y = cast_code(&plan, x);
    return ASIM_OK;
}

asim_status asim_cast_one(const asim_chip *chip, const asim_cast_config *config, uint64_t x, uint64_t *y)
{
    asim_profile profile;
    return asim_cast_one_with(profile_of(chip, &profile), config, x, y);
}

/* For a one-byte source, if there are enough elements to repay the table. */
static bool cast_by_table(const cast_plan *plan, int64_t count, const void *x, void *y)
{
    enum { CODES = 256 };
    uint32_t table[CODES];
    if (bytes_of(plan->source) != 1 || count < 2 * CODES) return false;
    for (int code = 0; code < CODES; code++) table[code] = (uint32_t)cast_code(plan, (uint64_t)code);
    asim_look_up(table, count, x, bytes_of(plan->encoding.format), y);
    return true;
}

asim_status asim_cast_with(int32_t kernel, const asim_profile *profile, const asim_cast_config *config, int64_t count,
                           const void *x, void *y)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    cast_plan plan;
    RETURN_IF_FAILED(plan_cast(profile, config, &plan));
    int x_bytes = bytes_of(plan.source), y_bytes = bytes_of(plan.encoding.format);
    RETURN_IF_FAILED(check_buffer(x, count, x_bytes));
    RETURN_IF_FAILED(check_buffer(y, count, y_bytes));
    if (asim_fast_cast(kernel, plan.readings, config->source, &plan.encoding, count, x, y)) return ASIM_OK;
    if (cast_by_table(&plan, count, x, y)) return ASIM_OK;
    for (int64_t i = 0; i < count; i++) store_code(y, i, y_bytes, cast_code(&plan, load_code(x, i, x_bytes)));
    return ASIM_OK;
}

asim_status asim_cast_on(int32_t kernel, const asim_chip *chip, const asim_cast_config *config, int64_t count,
                         const void *x, void *y)
{
    asim_profile profile;
    return asim_cast_with(kernel, profile_of(chip, &profile), config, count, x, y);
}

asim_status asim_cast(const asim_chip *chip, const asim_cast_config *config, int64_t count, const void *x, void *y)
{
    return asim_cast_on(ASIM_KERNEL_PORTABLE, chip, config, count, x, y);
}

/* ---- int32 to float16, with a dequantization scale ---- */

/* The instruction computes x / 2^17 * scale * 2^17. */
enum { DEQ_SHIFT = 17 };

static asim_number dequantized(int32_t reading, const asim_format *float16, int64_t x, asim_number scale)
{
    if (reading == ASIM_DEQ_SCALE_PRODUCT_EXACT) return asim_product_of(whole_number(x), scale);
    if (reading == ASIM_DEQ_SCALE_PRODUCT_FLOAT32)
        return rounded_product(&asim_float32, asim_nearest(&asim_float32, whole_number(x)), scale);
    asim_number product = asim_product_of(asim_nearest(float16, scaled_integer(x, -DEQ_SHIFT)), scale);
    return asim_product_of(product, scaled_integer(1, DEQ_SHIFT));
}

asim_status asim_cast_deq(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, int64_t count,
                          const void *x, void *y)
{
    const asim_format *float16 = asim_format_of(ASIM_FLOAT16);
    asim_number scale = asim_decode(float16, deq_scale);
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!is_flag(saturate)) return ASIM_BAD_MODE;
    if (!is_finite(scale)) return ASIM_BAD_VALUE;
    RETURN_IF_FAILED(check_buffer(x, count, 4));
    RETURN_IF_FAILED(check_buffer(y, count, 2));

    bool is_instruction = profile->later.deq_scale_method == ASIM_DEQ_SCALE_METHOD_INSTRUCTION;
    int32_t reading = is_instruction ? profile->later.deq_scale_product : (int32_t)ASIM_DEQ_SCALE_PRODUCT_FLOAT32;
    asim_encoding encoding = encoding_of(float16, ASIM_RINT, saturate || is_instruction);
    for (int64_t i = 0; i < count; i++) {
        asim_number product = dequantized(reading, float16, sign_extended(load_code(x, i, 4), 32), scale);
        store_code(y, i, 2, asim_encode(&encoding, product));
    }
    return ASIM_OK;
}

asim_status asim_cast_deq_one(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, uint32_t x,
                              uint32_t *y)
{
    uint16_t code;
    RETURN_IF_FAILED(asim_cast_deq(profile, saturate, deq_scale, 1, &x, y ? &code : NULL));
    *y = code;
    return ASIM_OK;
}
