/* The Cast instruction. */
#include "../arguments.h"
#include "../kernels/choice.h"
#include "../kernels/doubts.h"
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

static void apply_readings(const asim_profile *profile, const asim_cast_config *config, cast_plan *plan)
{
    const asim_readings *readings = plan->readings = &profile->chip.readings;
    plan->nan_keeps_sign =
        is_among(config->target, NIBBLE_FLOATS) && profile->later.float4_nan == ASIM_FLOAT4_NAN_SIGNED;
    plan->encoding = encoding_of(plan->encoding.format, config->round_mode, saturates(readings, config));
    plan->inward_overflow = config->target == ASIM_FLOAT16 ? readings->float16_inward_overflow : 0;
    if (is_among(config->target, WIDE_FLOATS)) plan->encoding.nan_code = readings->cast_nan_code;
}

static asim_status plan_cast(const asim_profile *profile, const asim_cast_config *config, cast_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->target, targets_of(config->source))) return ASIM_BAD_DTYPE;
    if (!has_round_mode(config) || !is_flag(config->saturate)) return ASIM_BAD_MODE;
    plan->source = asim_format_of(config->source);
    plan->encoding.format = asim_format_of(config->target);
    apply_readings(profile, config, plan);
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

static uint64_t cast_code(const void *context, uint64_t code)
{
    const cast_plan *plan = (const cast_plan *)context;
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
    if (asim_fast_cast(kernel, plan.readings, config->source, &plan.encoding, cast_code, &plan, count, x, y))
        return ASIM_OK;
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

/* ---- Its mask ---- */

typedef struct {
    asim_forking *forking;
    const asim_cast_config *config;
    cast_plan plan;
} cast_mask;

static uint64_t cast_step(const asim_profile *profile, const void *context, const uint64_t *x)
{
    const cast_mask *mask = (const cast_mask *)context;
    cast_plan plan = mask->plan;
    apply_readings(profile, mask->config, &plan);
    return cast_code(&plan, *x);
}

/* Those that concern a NaN, or else a number. */
static uint64_t questions_on(const cast_mask *mask, bool a_nan)
{
    const asim_cast_config *config = mask->config;
    uint64_t questions = 0;
    if (!is_among(config->source, WIDE_FLOATS | BYTE_FLOATS)) return 0;
    if (is_pair(config, ASIM_FLOAT16, ASIM_BFLOAT16) || is_pair(config, ASIM_HIFLOAT8, ASIM_FLOAT16))
        questions |= ASKS(GLOBAL_ONLY_SATURATION);
    if (a_nan) {
        if (is_among(config->target, WIDE_FLOATS)) questions |= ASKS(CAST_NAN_CODE);
        if (is_among(config->target, NIBBLE_FLOATS)) questions |= ASKS(FLOAT4_NAN);
    } else if (config->source == config->target) {
        questions |= ASKS(INTEGRAL_ZERO_SIGN);
    } else if (!config->saturate) {
        if (config->round_mode == ASIM_HYBRID) questions |= ASKS(HYBRID_OVERFLOW_BAND);
        if (config->target == ASIM_FLOAT16 && config->round_mode != ASIM_RINT)
            questions |= ASKS(FLOAT16_INWARD_OVERFLOW);
    }
    return questions & mask->forking->open;
}

static uint64_t cast_questions(const void *context, uint64_t code)
{
    const cast_mask *mask = (const cast_mask *)context;
    asim_candidates x, y;
    uint64_t asked = questions_on(mask, is_nan(asim_decode(mask->plan.source, code)));
    asim_fork(mask->forking, cast_step, mask, asked, only(&x, code), NULL, NULL, &y);
    return asim_output_questions(mask->forking, &y, mask->plan.encoding.format, asked & ASKS(CAST_NAN_CODE));
}

/* For a one-byte source. Each code is tried when it first comes. */
static uint64_t settle_by_table(const cast_mask *mask, int64_t count, const uint8_t *x, uint8_t *settled)
{
    enum { UNTRIED = 2 };
    uint8_t table[256];
    uint64_t found = 0;
    memset(table, UNTRIED, sizeof table);
    for (int64_t i = 0; i < count; i++) {
        if (table[x[i]] == UNTRIED) record_questions(cast_questions(mask, x[i]), table, x[i], &found);
        settled[i] = table[x[i]];
    }
    return found;
}

static uint64_t settle_cast(int32_t kernel, const cast_mask *mask, int64_t count, const void *x, uint8_t *settled)
{
    const asim_format *source = mask->plan.source, *target = mask->plan.encoding.format;
    uint64_t found = 0, on_numbers = questions_on(mask, false);
    if (!on_numbers && !questions_on(mask, true)) {
        if (count) memset(settled, 1, (size_t)count);
        return 0;
    }
    if (source->bits == 8) return settle_by_table(mask, count, (const uint8_t *)x, settled);
    uint64_t least = asim_nearest_code(&asim_float32, asim_decode(target, target->max_code));
    found = asim_settle_cast(kernel, source->dtype, (int32_t)(on_numbers ? least : asim_float32.max_code),
                             cast_questions, mask, count, x, settled);
    if (!(on_numbers & ASKS(INTEGRAL_ZERO_SIGN))) return found;
    for (int64_t i = 0; i < count; i++) { /* the two readings differ wherever a negative number rounds to zero */
        asim_number number = load_number(source, x, i);
        bool is_open = is_below_zero(number) && is_zero(round_to_unit(number, 0, mask->config->round_mode));
        if (is_open) record_questions(ASKS(INTEGRAL_ZERO_SIGN), settled, i, &found);
    }
    return found;
}

asim_status asim_cast_settled(int32_t kernel, const asim_profile *profile, const asim_cast_config *config,
                              int64_t count, const void *x, void *y, uint64_t *questions)
{
    asim_forking forking;
    cast_mask mask;
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(plan_cast(profile, config, &mask.plan));
    RETURN_IF_FAILED(check_buffer(x, count, bytes_of(mask.plan.source)));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    start_forking(&forking, profile, true);
    mask.forking = &forking;
    mask.config = config;
    return reported(questions, 0, settle_cast(kernel, &mask, count, x, (uint8_t *)y));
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

typedef struct {
    const asim_format *float16;
    asim_number scale;
    bool saturate;
} deq_plan;

static bool is_instruction(const asim_profile *profile)
{
    return profile->later.deq_scale_method == ASIM_DEQ_SCALE_METHOD_INSTRUCTION;
}

static uint64_t deq_step(const asim_profile *profile, const void *context, const uint64_t *x)
{
    const deq_plan *plan = (const deq_plan *)context;
    int32_t reading =
        is_instruction(profile) ? profile->later.deq_scale_product : (int32_t)ASIM_DEQ_SCALE_PRODUCT_FLOAT32;
    asim_encoding encoding = encoding_of(plan->float16, ASIM_RINT, plan->saturate || is_instruction(profile));
    return asim_encode(&encoding, dequantized(reading, plan->float16, sign_extended(*x, 32), plan->scale));
}

static asim_status plan_deq(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, int64_t count,
                            const void *x, deq_plan *plan)
{
    plan->float16 = asim_format_of(ASIM_FLOAT16);
    plan->scale = asim_decode(plan->float16, deq_scale);
    plan->saturate = saturate;
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!is_flag(saturate)) return ASIM_BAD_MODE;
    return is_finite(plan->scale) ? check_buffer(x, count, 4) : (asim_status)ASIM_BAD_VALUE;
}

asim_status asim_cast_deq(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, int64_t count,
                          const void *x, void *y)
{
    deq_plan plan;
    RETURN_IF_FAILED(plan_deq(profile, saturate, deq_scale, count, x, &plan));
    RETURN_IF_FAILED(check_buffer(y, count, 2));
    for (int64_t i = 0; i < count; i++) {
        uint64_t code = load_code(x, i, 4);
        store_code(y, i, 2, deq_step(profile, &plan, &code));
    }
    return ASIM_OK;
}

asim_status asim_cast_deq_settled(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, int64_t count,
                                  const void *x, void *y, uint64_t *questions)
{
    deq_plan plan;
    asim_forking forking;
    asim_candidates code, codes;
    RETURN_IF_FAILED(plan_deq(profile, saturate, deq_scale, count, x, &plan));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    start_forking(&forking, profile, is_instruction(profile));
    uint64_t found = 0, asked = forking.open & ASKS(DEQ_SCALE_PRODUCT);
    for (int64_t i = 0; i < count; i++) {
        if (asked) asim_fork(&forking, deq_step, &plan, asked, only(&code, load_code(x, i, 4)), NULL, NULL, &codes);
        record_questions(asked ? asim_questions_of(&codes) : 0, y, i, &found);
    }
    return reported(questions, 0, found);
}

asim_status asim_cast_deq_one(const asim_profile *profile, int32_t saturate, uint32_t deq_scale, uint32_t x,
                              uint32_t *y)
{
    uint16_t code;
    RETURN_IF_FAILED(asim_cast_deq(profile, saturate, deq_scale, 1, &x, y ? &code : NULL));
    *y = code;
    return ASIM_OK;
}
