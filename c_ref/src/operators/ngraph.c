/* nGraph's reference Quantize and Dequantize. */
#include "../units/group.h"
#include "framework.h"

typedef struct {
    const asim_ngraph_config *config;
    const asim_format *real, *quantized;
    asim_number low, high; /* the quantized type's range as the real type rounds it */
    asim_spread spread;
} ngraph_plan;

static asim_status plan_ngraph(const asim_ngraph_config *config, int32_t rank, const int64_t *shape, uint64_t axes,
                               ngraph_plan *plan)
{
    if (!config || (rank > 0 && !shape)) return ASIM_NULL_POINTER;
    if (!is_among(config->real, DTYPE(FLOAT32) | DTYPE(FLOAT64)) ||
        !is_among(config->quantized, BYTE_INTEGERS | DTYPE(INT32)))
        return ASIM_BAD_DTYPE;
    if (!is_flag(config->x86)) return ASIM_BAD_MODE;
    if (!in_range(rank, 0, MAX_RANK) || (rank < MAX_RANK && axes >> rank != 0)) return ASIM_BAD_SIZE;

    plan->config = config;
    plan->real = asim_format_of(config->real);
    plan->quantized = asim_format_of(config->quantized);
    plan->low = converted(plan->real, least_integer(plan->quantized));
    plan->high = converted(plan->real, greatest_integer(plan->quantized));
    plan->spread = asim_spread_over(rank, shape, axes);
    return ASIM_OK;
}

/* The source adds the half in the real type, where that sum is itself rounded. */
static asim_number half_up(const asim_format *real, asim_number q)
{
    return round_to_unit(rounded_sum(real, q, scaled_integer(1, -1)), 0, ASIM_FLOOR);
}

static asim_number half_down(const asim_format *real, asim_number q)
{
    return round_to_unit(rounded_sum(real, q, scaled_integer(-1, -1)), 0, ASIM_CEIL);
}

static asim_number half_even(const asim_format *real, asim_number q)
{
    asim_number up = half_up(real, q);
    return units_in(up, 0) % 2 == 0 ? up : half_down(real, q);
}

static asim_number rounded(const asim_format *real, asim_number q, int32_t mode)
{
    switch (mode) {
    case ASIM_NGRAPH_ROUND_NEAREST_TOWARD_INFINITY: return q.negative ? half_down(real, q) : half_up(real, q);
    case ASIM_NGRAPH_ROUND_NEAREST_TOWARD_ZERO: return q.negative ? half_up(real, q) : half_down(real, q);
    case ASIM_NGRAPH_ROUND_NEAREST_UPWARD: return half_up(real, q);
    case ASIM_NGRAPH_ROUND_NEAREST_DOWNWARD: return half_down(real, q);
    case ASIM_NGRAPH_ROUND_NEAREST_TOWARD_EVEN: return half_even(real, q);
    case ASIM_NGRAPH_ROUND_TOWARD_INFINITY: return round_to_unit(q, 0, q.negative ? ASIM_FLOOR : ASIM_CEIL);
    case ASIM_NGRAPH_ROUND_TOWARD_ZERO: return round_to_unit(q, 0, ASIM_TRUNC);
    case ASIM_NGRAPH_ROUND_UP: return round_to_unit(q, 0, ASIM_CEIL);
    default: return round_to_unit(q, 0, ASIM_FLOOR);
    }
}

static asim_status quantize_element(const ngraph_plan *plan, uint64_t code, int64_t zero_point, asim_number scale,
                                    uint64_t *y)
{
    const asim_format *real = plan->real, *quantized = plan->quantized;
    asim_number q = rounded_quotient(real, asim_decode(real, code), scale);
    asim_number moved = rounded_sum(real, rounded(real, q, plan->config->round_mode), converted(real, zero_point));
    if (is_nan(moved)) {
        *y = low_bits((uint64_t)INT32_MIN, quantized->bits);
        return ASIM_UNDEFINED_NAN;
    }
    /* float32 rounds the upper limit of int32 to 2^31, which does not fit. */
    int64_t whole = signed_units_in(at_most(at_least(moved, plan->low), plan->high), 0);
    *y = low_bits((uint64_t)min_of(whole, INT32_MAX), quantized->bits);
    return whole > INT32_MAX ? ASIM_UNDEFINED_RANGE : ASIM_OK;
}

static asim_status convert_all(const ngraph_plan *plan, bool quantizes, const void *x, const void *scales,
                               const void *zero_points, void *y, int64_t *undefined_at)
{
    const asim_format *real = plan->real, *quantized = plan->quantized;
    int x_bytes = bytes_of(quantizes ? real : quantized), y_bytes = bytes_of(quantizes ? quantized : real);
    RETURN_IF_FAILED(check_buffer(x, plan->spread.elements, x_bytes));
    RETURN_IF_FAILED(check_buffer(scales, plan->spread.parameters, bytes_of(real)));
    RETURN_IF_FAILED(check_buffer(zero_points, plan->spread.parameters, bytes_of(quantized)));
    RETURN_IF_FAILED(check_buffer(y, plan->spread.elements, y_bytes));

    for (int64_t i = 0; i < plan->spread.elements; i++) {
        int64_t at = asim_parameter_index(&plan->spread, i);
        int64_t zero_point = integer_value(quantized, load_code(zero_points, at, bytes_of(quantized)));
        asim_number scale = asim_decode(real, load_code(scales, at, bytes_of(real)));
        uint64_t in = load_code(x, i, x_bytes), out;
        asim_status status =
            quantizes ? quantize_element(plan, in, zero_point, scale, &out)
                      : dequantize_element(real, integer_value(quantized, in), zero_point, scale, &out);
        if (status != ASIM_OK && !plan->config->x86) return undefined_element(status, i, undefined_at);
        store_code(y, i, y_bytes, out);
    }
    return ASIM_OK;
}

asim_status asim_ngraph_quantize(const asim_ngraph_config *config, int32_t rank, const int64_t *shape, uint64_t axes,
                                 const void *x, const void *scale, const void *zero_point, void *y,
                                 int64_t *undefined_at)
{
    ngraph_plan plan;
    RETURN_IF_FAILED(plan_ngraph(config, rank, shape, axes, &plan));
    if (!in_range(config->round_mode, 0, ASIM_NGRAPH_ROUND_DOWN)) return ASIM_BAD_MODE;
    return convert_all(&plan, true, x, scale, zero_point, y, undefined_at);
}

asim_status asim_ngraph_dequantize(const asim_ngraph_config *config, int32_t rank, const int64_t *shape, uint64_t axes,
                                   const void *x, const void *scale, const void *zero_point, void *y,
                                   int64_t *undefined_at)
{
    ngraph_plan plan;
    RETURN_IF_FAILED(plan_ngraph(config, rank, shape, axes, &plan));
    return convert_all(&plan, false, x, scale, zero_point, y, undefined_at);
}
