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

asim_fixpipe_plan asim_fixpipe_under(const asim_chip *chip, const asim_fixpipe_config *config)
{
    bool judges_first = chip->readings.e4m3_overflow == ASIM_E4M3_OVERFLOW_BEFORE_ROUNDING;
    asim_fixpipe_plan plan = {chip, *config, output_encoding(&chip->readings, config),
                              config->target == ASIM_FLOAT8_E4M3FN && judges_first};
    return plan;
}

asim_status asim_plan_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, asim_fixpipe_plan *plan)
{
    RETURN_IF_FAILED(asim_check_chip(chip));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_flag(config->scaled) || !is_flag(config->relu) || !is_flag(config->saturate)) return ASIM_BAD_MODE;
    if (!is_among(config->target, targets_of(config->source, config->scaled))) return ASIM_BAD_DTYPE;
    bool hybrid = config->target == ASIM_HIFLOAT8 && config->round_mode == ASIM_HYBRID;
    if (!hybrid && config->round_mode != asim_format_of(config->target)->nearest_mode) return ASIM_BAD_MODE;
    *plan = asim_fixpipe_under(chip, config);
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

static int64_t shifted_if_enabled(const asim_chip *chip, uint64_t code, uint64_t word)
{
    int64_t acc = sign_extended(code, 32);
    bool shifts = chip->fixpipe_shift && (word >> WORD_SHIFT_ENABLE_AT & 1);
    return shifts ? shifted_to_int16(&chip->readings, acc, word) : acc;
}

static asim_number integer_as_float(const asim_readings *readings, int64_t acc)
{
    if (readings->int_to_float == ASIM_INT_TO_FLOAT_EXACT) return whole_number(acc);
    int32_t mode = readings->int_to_float == ASIM_INT_TO_FLOAT_RINT ? ASIM_RINT : ASIM_TRUNC;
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

static bool relu_stops(const asim_readings *readings, const asim_fixpipe_config *config, asim_number x)
{
    if (!config->relu) return false;
    return is_nan(x) ? readings->relu_nan == ASIM_RELU_NAN_ZERO : is_below_zero(x);
}

/* What takes the product's place when ReLU stops x. */
static asim_number relu_product(const asim_readings *readings, asim_number x)
{
    bool multiplies = !is_nan(x) && readings->relu_negative == ASIM_RELU_NEGATIVE_TIMES_ZERO;
    return multiplies ? asim_product_of(x, signed_zero(false)) : signed_zero(false);
}

static asim_number exact_product(const asim_readings *readings, const asim_fixpipe_config *config, asim_number x,
                                 asim_number scale)
{
    x = flushed_if_read_so(readings, x);
    if (relu_stops(readings, config, x)) return relu_product(readings, x);
    if (is_nan(x)) return x;
    asim_number exact = asim_product_of(x, scale);
    if (is_zero(exact) && readings->zero_product_sign == ASIM_ZERO_PRODUCT_SIGN_POSITIVE) return signed_zero(false);
    return flushed_if_read_so(readings, exact);
}

/* Hybrid rounding needs float32 bits. */
static asim_number narrowed_product(const asim_readings *readings, const asim_fixpipe_config *config, asim_number exact)
{
    int32_t reading = readings->product_rounding;
    if (!is_ordinary(exact) || (reading == ASIM_PRODUCT_ROUNDING_EXACT && config->round_mode != ASIM_HYBRID))
        return exact;
    if (reading != ASIM_PRODUCT_ROUNDING_TRUNC) return asim_nearest(&asim_float32, exact);
    asim_encoding toward_zero = encoding_of(&asim_float32, ASIM_TRUNC, true);
    return asim_decode(&asim_float32, asim_encode_float(&toward_zero, exact));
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

static uint64_t narrowed(const asim_fixpipe_plan *plan, asim_number product, uint64_t word)
{
    if (is_float_format(plan->encoding.format)) return narrow_to_float(plan, product);
    return narrow_to_byte(&plan->chip->readings, product, word);
}

static uint32_t copied(const asim_fixpipe_plan *plan, uint32_t acc)
{
    asim_number x = asim_decode(plan->encoding.format, acc);
    if (!relu_stops(&plan->chip->readings, &plan->config, x)) return acc;
    if (plan->config.source == ASIM_INT32) return 0;
    return (uint32_t)asim_nearest_code(&asim_float32, relu_product(&plan->chip->readings, x));
}

uint32_t asim_fixpipe_code(const asim_fixpipe_plan *plan, uint32_t acc, uint64_t word)
{
    const asim_readings *readings = &plan->chip->readings;
    const asim_fixpipe_config *config = &plan->config;
    if (fixpipe_copies(readings, config)) return copied(plan, acc);
    if (!config->scaled) word = WORD_OF_ONE;
    asim_number x = config->source == ASIM_INT32 ? integer_as_float(readings, shifted_if_enabled(plan->chip, acc, word))
                                                 : float32_value(acc);
    asim_number product = exact_product(readings, config, x, scale_of(readings, word));
    return (uint32_t)narrowed(plan, narrowed_product(readings, config, product), word);
}

/* ---- The same steps on candidates, which are float64 codes in between ---- */

typedef struct {
    const asim_fixpipe_config *config;
    const asim_format *float64;
    uint32_t acc;
    uint64_t word;
} fixpipe_element;

#define STEP(name, result)                                                                         \
    static uint64_t name(const asim_profile *profile, const void *context, const uint64_t *operands) \
    {                                                                                              \
        const fixpipe_element *element = (const fixpipe_element *)context;                         \
        const asim_readings *readings = &profile->chip.readings;                                   \
        return asim_nearest_code(element->float64, result);                                        \
    }
#define OPERAND(i) asim_decode(element->float64, operands[i])

STEP(integer_step, integer_as_float(readings, sign_extended(operands[0], 32)))
STEP(scale_step, scale_of(readings, operands[0]))
STEP(product_step, exact_product(readings, element->config, OPERAND(0), OPERAND(1)))
STEP(rounding_step, narrowed_product(readings, element->config, OPERAND(0)))

static uint64_t shift_step(const asim_profile *profile, const void *context, const uint64_t *acc)
{
    return (uint32_t)shifted_if_enabled(&profile->chip, *acc, ((const fixpipe_element *)context)->word);
}

static uint64_t narrowing_step(const asim_profile *profile, const void *context, const uint64_t *operands)
{
    const fixpipe_element *element = (const fixpipe_element *)context;
    asim_fixpipe_plan plan = asim_fixpipe_under(&profile->chip, element->config);
    asim_number product = OPERAND(0), acc = float32_value(element->acc);
    bool passes_payload = is_nan(product) && is_nan(acc) && element->config->source == ASIM_FLOAT32;
    if (is_nan(product)) product = passes_payload ? acc : created_nan();
    return narrowed(&plan, product, element->word);
}

static uint64_t noquant_step(const asim_profile *profile, const void *config, const uint64_t *acc)
{
    asim_fixpipe_plan plan = asim_fixpipe_under(&profile->chip, (const asim_fixpipe_config *)config);
    return asim_fixpipe_code(&plan, (uint32_t)*acc, 0);
}

uint64_t asim_fixpipe_edge_questions(const asim_fixpipe_config *config)
{
    uint64_t band = config->round_mode == ASIM_HYBRID ? ASKS(HYBRID_OVERFLOW_BAND) : 0, nan = ASKS(FIXPIPE_NAN_CODE);
    if (is_among(config->target, BYTE_INTEGERS)) return ASKS(BYTE_NAN);
    if (config->target == ASIM_HIFLOAT8) return band | (config->saturate ? ASKS(HIFLOAT8_SATURATION) : 0);
    if (config->target == ASIM_FLOAT32) return nan | (config->saturate ? ASKS(FLOAT32_SATURATION) : 0);
    if (config->saturate) return 0;
    if (config->target == ASIM_FLOAT8_E4M3FN) return nan | ASKS(E4M3_OVERFLOW);
    if (config->source == ASIM_INT32 && config->target == ASIM_FLOAT16) return nan | ASKS(DEQF16_OVERFLOW);
    return nan | ASKS(FINITE_OVERFLOW) |
           (!config->scaled && config->target == ASIM_BFLOAT16 ? ASKS(F322BF16_OVERFLOW) : 0);
}

/* The product of two such float32 codes is a normal number. */
static bool is_mid_range(uint32_t code) { return in_range(code >> 23 & 0xFF, 127 - 60, 127 + 60); }

uint64_t asim_fixpipe_questions(asim_forking *forking, const asim_fixpipe_config *config, uint32_t acc, uint64_t word)
{
    fixpipe_element element = {config, asim_format_of(ASIM_FLOAT64), acc, config->scaled ? word : WORD_OF_ONE};
    const asim_format *target = asim_format_of(config->target);
    uint64_t edges = asim_fixpipe_edge_questions(config), nan_code = edges & ASKS(FIXPIPE_NAN_CODE);
    /* To save time, a question is left out where it can have no effect. */
    bool is_integer = config->source == ASIM_INT32, shifts = is_integer && word >> WORD_SHIFT_ENABLE_AT & 1;
    bool is_usual = is_mid_range((uint32_t)element.word) && (is_integer ? acc && !shifts : is_mid_range(acc));
    uint64_t on_scale = is_usual ? 0 : ASKS(SPECIAL_SCALE) | ASKS(FLOAT32_SUBNORMALS);
    uint64_t on_product = is_usual ? 0 : ASKS(FLOAT32_SUBNORMALS) | ASKS(ZERO_PRODUCT_SIGN);
    if (config->relu) on_product |= ASKS(RELU_NEGATIVE) | (is_nan(float32_value(acc)) ? ASKS(RELU_NAN) : 0);
    if (is_usual && has_infinity(target)) edges &= ~nan_code;
    asim_candidates a, x, scale;
    if (is_noquant(config)) {
        uint64_t on_mode = ASKS(NOQUANT_FLOAT32);
        if (fixpipe_copies(&forking->profile.chip.readings, config) && !(forking->open & on_mode)) nan_code = 0;
        asim_fork(forking, noquant_step, config, on_mode | on_product | edges, only(&a, acc), NULL, NULL, &x);
        return asim_output_questions(forking, &x, target, nan_code);
    }
    if (is_integer) {
        uint64_t on_shift = shifts ? ASKS(SHIFT_ROUNDING) | ASKS(SHIFT_NARROWING) : 0;
        asim_fork(forking, shift_step, &element, on_shift, only(&x, acc), NULL, NULL, &a);
        asim_fork(forking, integer_step, &element, ASKS(INT_TO_FLOAT), &a, NULL, NULL, &x);
    } else {
        only(&x, asim_nearest_code(element.float64, float32_value(acc)));
    }
    asim_fork(forking, scale_step, &element, on_scale, only(&a, element.word), NULL, NULL, &scale);
    asim_fork(forking, product_step, &element, on_product, &x, &scale, NULL, &a);
    asim_fork(forking, rounding_step, &element, ASKS(PRODUCT_ROUNDING), &a, NULL, NULL, &x);
    asim_fork(forking, narrowing_step, &element, edges, &x, NULL, NULL, &a);
    return asim_output_questions(forking, &a, target, nan_code);
}
