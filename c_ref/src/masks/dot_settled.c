/* Whether one sum is settled, by the rules of datapath/accumulate/bounds.py. Where it departs from them it says no: to
 * every infinity and NaN, and to a sum that may come near them under a design that was only observed. */
#include "../units/accumulator.h"
#include "doubles.h"

enum { FEWEST_BITS = 13, MOST_DOUBTS = 4 };
#define MINUS_ZERO UINT32_C(0x80000000)

typedef struct {
    asim_profile profile; /* under the readings that are being tried */
    const asim_mmad_config *config;
    int64_t k;
    const void *a, *b, *a_scale, *b_scale;
    uint32_t bias, c;
    struct {
        int32_t *answer, readings;
    } doubts[MOST_DOUBTS];
    int doubt_count;
    bool is_settled; /* so far */
} dot_inquiry;

static bool is_open(const dot_inquiry *dot, int question)
{
    const asim_later *later = &dot->profile.later;
    return !(((uint64_t)later->answered_later << 32 | later->answered_chip) >> question & 1);
}

static void doubt_if(bool matters, dot_inquiry *dot, int question, int32_t *answer, int32_t last_reading)
{
    if (!matters || !is_open(dot, question)) return;
    dot->doubts[dot->doubt_count].answer = answer;
    dot->doubts[dot->doubt_count++].readings = last_reading + 1;
}

static asim_status dot_of(const dot_inquiry *dot, uint32_t *c)
{
    asim_mmad_mx_config scaled = {dot->config->a_dtype, dot->config->b_dtype, 0, 0, 0};
    if (!dot->a_scale && !dot->b_scale)
        return asim_dot_with(&dot->profile, dot->config, dot->k, dot->a, dot->b, dot->bias, c);
    if (dot->config->hf32) return ASIM_BAD_MODE;
    return asim_dot_mx(&dot->profile, &scaled, dot->k, dot->a, dot->b, dot->a_scale, dot->b_scale, dot->bias, c);
}

static asim_matrix line_of(const void *first, int bytes)
{
    asim_matrix line = {(void *)first, 0, bytes};
    return line;
}

/* With `any_design` the sum must be exact in every design that keeps `bits`. Otherwise only if it is one that ordinary
 * data do not show. */
static asim_status require_exact(dot_inquiry *dot, int32_t bits, bool any_design, bool subnormals_were_seen)
{
    const asim_mmad_config *types = dot->config;
    const asim_later *later = &dot->profile.later;
    bool is_float32 = types->a_dtype == ASIM_FLOAT32, goes_down = later->hf32_tie == ASIM_HF32_TIE_TOWARD_ZERO;
    int bytes = bytes_of(asim_format_of(types->a_dtype));
    int32_t dropped = types->hf32 ? FRACTION_BITS - hf32_fraction_bits_of(later) : 0;
    int32_t ties = types->hf32 == ASIM_ROUND && goes_down ? (int32_t)ASIM_TRUNC : types->hf32;
    asim_interval_config config = {types->a_dtype, types->b_dtype, dropped, ties, bits, 0, 0, 0, 0, 0};
    config.terms_per_product = is_float32 ? 9 : 1;
    config.restarts = 1; /* a margin, so that no compiler's rounding can hide an overflow */
    config.may_flush_operands = !dot->a_scale;
    uint32_t low, high;
    uint8_t has_subnormal, leaves_the_range;
    asim_interval_tensors tensors = {
        line_of(dot->a, bytes), line_of(dot->b, bytes), line_of(dot->a_scale, 1), line_of(dot->b_scale, 1),
        line_of(&dot->bias, 4), line_of(&low, 4), line_of(&high, 4), line_of(&has_subnormal, 1),
        line_of(&leaves_the_range, 1)};
    RETURN_IF_FAILED(asimpy_sum_intervals(ASIM_KERNEL_PORTABLE, &config, 1, dot->k, 1, &tensors));
    bool is_unseen = leaves_the_range || (has_subnormal && !subnormals_were_seen) ||
                     (dot->bias == MINUS_ZERO && magnitude_of(dot->c) == 0);
    if (any_design || is_unseen) dot->is_settled &= low == dot->c && high == dot->c;
    return ASIM_OK;
}

/* Under every combination of the doubts from this one on. With `bits`, under every design that keeps as many. */
static asim_status try_readings(dot_inquiry *dot, int doubt, int32_t bits)
{
    if (!dot->is_settled) return ASIM_OK;
    if (doubt >= min_of(dot->doubt_count, MOST_DOUBTS)) {
        if (bits) return require_exact(dot, bits, true, false);
        uint32_t c;
        RETURN_IF_FAILED(dot_of(dot, &c));
        dot->is_settled = c == dot->c;
        return ASIM_OK;
    }
    int32_t *answer = dot->doubts[doubt].answer, own = *answer;
    for (*answer = 0; *answer < dot->doubts[doubt].readings; ++*answer)
        RETURN_IF_FAILED(try_readings(dot, doubt + 1, bits));
    *answer = own;
    return ASIM_OK;
}

static asim_status try_scaled_sum(dot_inquiry *dot)
{
    asim_later *later = &dot->profile.later;
    if (is_open(dot, ASIM_QUESTION_MX_OPPOSITE_SIGNS) || is_open(dot, ASIM_QUESTION_MX_CARRY))
        return try_readings(dot, 0, FRACTION_BITS);
    doubt_if(true, dot, ASIM_QUESTION_MX_BIAS, &later->mx_bias, ASIM_MX_BIAS_LAST);
    doubt_if(is_among(dot->config->a_dtype, NIBBLE_FLOATS), dot, ASIM_QUESTION_MX_FLOAT4_BLOCKS,
             &later->mx_float4_blocks, ASIM_MX_FLOAT4_BLOCKS_IN_PAIRS);
    return try_readings(dot, 0, 0);
}

static asim_status try_float_sum(dot_inquiry *dot, int32_t status, int32_t least_bits)
{
    asim_later *later = &dot->profile.later;
    int32_t operand = dot->config->a_dtype, hf32 = dot->config->hf32;
    asim_accumulator_design design = asim_design_for(&dot->profile, operand, hf32 != 0);
    bool cuts = design.join != ASIM_JOIN_EXACT && design.join != ASIM_JOIN_FMA && design.join != ASIM_JOIN_EXACT_BLOCK;
    int32_t bits = (int32_t)min_of(design.result_bits, cuts ? design.fraction_bits : design.result_bits);
    doubt_if(hf32 == ASIM_ROUND, dot, ASIM_QUESTION_HF32_TIE, &later->hf32_tie, ASIM_HF32_TIE_TOWARD_ZERO);
    if (status == ASIM_DESIGN_ASSUMED) return try_readings(dot, 0, (int32_t)clamped(least_bits, FEWEST_BITS, bits));

    bool is_windowed = design.join == ASIM_JOIN_WINDOWED, splits = is_windowed && operand == ASIM_FLOAT32 && !hf32;
    doubt_if(is_windowed, dot, ASIM_QUESTION_WINDOW_C, &later->window_c, ASIM_WINDOW_C_WHOLE);
    doubt_if(splits, dot, ASIM_QUESTION_FLOAT32_SPLIT, &later->float32_split, ASIM_FLOAT32_SPLIT_13_11);
    doubt_if(splits, dot, ASIM_QUESTION_FLOAT32_WINDOW, &later->float32_window, ASIM_FLOAT32_WINDOW_PRODUCT);
    RETURN_IF_FAILED(try_readings(dot, 0, 0));
    if (status == ASIM_DESIGN_MEASURED) return ASIM_OK;

    asim_accumulator_design published = measured_design(hf32 ? 8 : 16);
    bool is_published = later->float32_operands == ASIM_FLOAT32_OPERANDS_SPLIT &&
                        memcmp(&design, &published, sizeof design) == 0;
    RETURN_IF_FAILED(require_exact(dot, bits, false, is_published && operand == ASIM_FLOAT16));
    if (!is_published || !hf32) return ASIM_OK;
    later->hf32 = design;
    later->hf32.fraction_bits++; /* A window of one more bit fits the published run as well. */
    return try_readings(dot, 0, 0);
}

asim_status asim_dot_settled(const asim_profile *profile, const asim_mmad_config *config, int32_t design_status,
                             int32_t least_fraction_bits, int64_t k, const void *a, const void *b, const void *a_scale,
                             const void *b_scale, uint32_t bias, int32_t *is_settled)
{
    if (!profile || !config || !is_settled) return ASIM_NULL_POINTER;
    if (!in_range(design_status, ASIM_DESIGN_ASSUMED, ASIM_DESIGN_MEASURED)) return ASIM_BAD_MODE;
    if (least_fraction_bits && !in_range(least_fraction_bits, FEWEST_BITS, MAX_FRACTION_BITS)) return ASIM_BAD_VALUE;
    RETURN_IF_FAILED(asim_check_profile(profile));
    dot_inquiry dot = {*profile, config, k, a, b, a_scale, b_scale, bias, 0, {{NULL, 0}}, 0, true};

    /* These two readings hide no infinity or NaN, and change nothing else. */
    asim_readings *readings = &dot.profile.chip.readings;
    readings->runtime_saturation = ASIM_RUNTIME_SATURATION_OFF;
    dot.profile.later.mx_overflow = ASIM_MX_OVERFLOW_BLOCK_TOO;
    RETURN_IF_FAILED(dot_of(&dot, &dot.c));
    if (k > 0 && is_float_format(asim_format_of(config->a_dtype))) {
        dot.is_settled = magnitude_of(dot.c) < INFINITE_MAGNITUDE;
        RETURN_IF_FAILED(a_scale ? try_scaled_sum(&dot) : try_float_sum(&dot, design_status, least_fraction_bits));
    } else {
        doubt_if(k > 0, &dot, ASIM_QUESTION_INT32_OVERFLOW, &readings->int32_overflow, ASIM_INT32_OVERFLOW_WRAP);
        RETURN_IF_FAILED(try_readings(&dot, 0, 0));
    }
    *is_settled = dot.is_settled;
    return ASIM_OK;
}
