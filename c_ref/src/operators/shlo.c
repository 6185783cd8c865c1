/* Quantize and Dequantize of TensorFlow Lite's shlo_ref. */
#include "framework.h"

typedef struct {
    const asim_format *expressed, *storage;
    int64_t zero_point;
    asim_number scale;     /* its reciprocal, for quantize */
    asim_number low, high; /* the limits as the expressed type rounds them */
} shlo_plan;

static asim_status plan_shlo(const asim_shlo_config *config, uint32_t zero_point, uint32_t scale, shlo_plan *plan)
{
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->expressed, WIDE_FLOATS) ||
        !is_among(config->storage, DTYPE(INT4) | DTYPE(INT8) | DTYPE(INT16) | DTYPE(INT32)))
        return ASIM_BAD_DTYPE;
    if (!is_flag(config->x86)) return ASIM_BAD_MODE;

    plan->expressed = asim_format_of(config->expressed);
    plan->storage = asim_format_of(config->storage);
    plan->zero_point = integer_value(plan->storage, zero_point);
    plan->scale = asim_decode(plan->expressed, scale);
    plan->low = converted(plan->expressed, config->min_value);
    plan->high = converted(plan->expressed, config->max_value);
    return ASIM_OK;
}

/* A cast to a signed integer of `bits` bits. x86 converts to int32, where it gives INT32_MIN on failure, and wraps. */
static asim_status truncate_to_container(asim_number x, int bits, int64_t *result)
{
    int64_t whole = asim_clamped_integer(x, ASIM_TRUNC, INT64_MIN, INT64_MAX);
    bool converts = !is_nan(x) && in_range(whole, INT32_MIN, INT32_MAX);
    *result = sign_extended((uint64_t)(converts ? whole : INT32_MIN), bits);
    return is_nan(x) ? ASIM_UNDEFINED_NAN : *result != whole ? ASIM_UNDEFINED_RANGE : ASIM_OK;
}

static asim_status quantize_element(const asim_shlo_config *config, const shlo_plan *plan, uint64_t code, uint64_t *y)
{
    const asim_format *expressed = plan->expressed;
    int container_bits = 8 * bytes_of(plan->storage); /* int4 is held in a whole byte */
    asim_number x = asim_decode(expressed, code);
    asim_number half = finite_number(x.negative || is_zero(x), 1, -1); /* by the sign of x, not of the product */
    asim_number product = rounded_product(expressed, x, plan->scale);
    asim_number limited = at_most(at_least(rounded_sum(expressed, product, half), plan->low), plan->high);

    int64_t whole;
    asim_status status = truncate_to_container(limited, container_bits, &whole);
    int64_t moved = whole + plan->zero_point; /* after the first clamp, so it can wrap before the second */
    if (status == ASIM_OK && !in_range(moved, INT32_MIN, INT32_MAX)) status = ASIM_UNDEFINED_OVERFLOW;
    moved = clamped(sign_extended((uint64_t)moved, container_bits), config->min_value, config->max_value);
    *y = low_bits((uint64_t)moved, plan->storage->bits);
    return status;
}

static asim_status convert_all(const asim_shlo_config *config, const shlo_plan *plan, bool quantizes, int64_t count,
                               const void *x, void *y, int64_t *undefined_at)
{
    const asim_format *expressed = plan->expressed, *storage = plan->storage;
    int x_bytes = bytes_of(quantizes ? expressed : storage), y_bytes = bytes_of(quantizes ? storage : expressed);
    RETURN_IF_FAILED(check_buffer(x, count, x_bytes));
    RETURN_IF_FAILED(check_buffer(y, count, y_bytes));

    for (int64_t i = 0; i < count; i++) {
        uint64_t in = load_code(x, i, x_bytes), out;
        asim_status status =
            quantizes ? quantize_element(config, plan, in, &out)
                      : dequantize_element(expressed, integer_value(storage, in), plan->zero_point, plan->scale, &out);
        if (status != ASIM_OK && !config->x86) return undefined_element(status, i, undefined_at);
        store_code(y, i, y_bytes, out);
    }
    return ASIM_OK;
}

asim_status asim_shlo_quantize(const asim_shlo_config *config, int64_t count, const void *x, uint32_t zero_point,
                               uint32_t scale_inv, void *y, int64_t *undefined_at)
{
    shlo_plan plan;
    RETURN_IF_FAILED(plan_shlo(config, zero_point, scale_inv, &plan));
    if (!in_range(config->min_value, least_integer(plan.storage), config->max_value) ||
        config->max_value > greatest_integer(plan.storage))
        return ASIM_BAD_VALUE;
    return convert_all(config, &plan, true, count, x, y, undefined_at);
}

asim_status asim_shlo_dequantize(const asim_shlo_config *config, int64_t count, const void *x, uint32_t zero_point,
                                 uint32_t scale, void *y, int64_t *undefined_at)
{
    shlo_plan plan;
    RETURN_IF_FAILED(plan_shlo(config, zero_point, scale, &plan));
    return convert_all(config, &plan, false, count, x, y, undefined_at);
}
