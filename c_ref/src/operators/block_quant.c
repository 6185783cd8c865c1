/* DynamicBlockQuant. */
#include "../arguments.h"
#include "../kernels/choice.h"
#include "../kernels/elementwise.h"
#include "../units/group.h"
#include "../units/vector_alu.h"

typedef struct {
    const asim_chip *chip;
    const asim_format *source;
    asim_encoding encoding;
    bool divides;
    asim_number full_scale, min_scale;
} block_plan;

typedef struct {
    asim_number scale;
    asim_number multiplier; /* on the reciprocal method only */
} block_factors;

static asim_status plan_blocks(const asim_chip *chip, const asim_block_quant_config *config, block_plan *plan)
{
    RETURN_IF_FAILED(asim_check_chip(chip));
    if (!config) return ASIM_NULL_POINTER;
    plan->chip = chip;
    plan->divides = chip->block_quant_method == ASIM_BLOCK_QUANT_METHOD_DIVIDE;
    plan->full_scale = whole_number(config->full_scale);
    plan->min_scale = asim_decode(&asim_float32, config->min_scale);

    uint64_t targets = plan->divides ? DTYPE(INT8) | BYTE_FLOATS : DTYPE(INT8);
    if (!is_among(config->source, WIDE_FLOATS) || !is_among(config->target, targets)) return ASIM_BAD_DTYPE;
    if (config->block_rows < 1 || config->block_cols < 1) return ASIM_BAD_SIZE;
    if (!in_range(config->full_scale, 1, UINT16_MAX) || is_below_zero(plan->min_scale)) return ASIM_BAD_VALUE;
    plan->source = asim_format_of(config->source);
    const asim_format *target = asim_format_of(config->target);
    plan->encoding = encoding_of(target, target->nearest_mode, true);
    return ASIM_OK;
}

static asim_number times(asim_number a, asim_number b) { return rounded_product(&asim_float32, a, b); }
static asim_number exact_reciprocal(asim_number x) { return rounded_quotient(&asim_float32, whole_number(1), x); }

/* The upper limit on a scale. */
static asim_number cap_of(const block_plan *plan)
{
    if (plan->divides) return asim_device_quotient(plan->chip, whole_number(1), plan->min_scale);
    return exact_reciprocal(plan->min_scale);
}

static block_factors factors_by_division(const block_plan *plan, asim_number amax)
{
    asim_number scale = asim_device_quotient(plan->chip, amax, plan->full_scale);
    asim_number cap = cap_of(plan);
    if (is_finite(scale) && (is_nan(cap) || asim_is_less(cap, scale))) scale = cap;
    block_factors factors = {scale, created_nan()};
    return factors;
}

static block_factors factors_by_reciprocal(const block_plan *plan, asim_number amax)
{
    block_factors factors = {times(amax, exact_reciprocal(plan->full_scale)),
                             times(asim_device_quotient(plan->chip, whole_number(1), amax), plan->full_scale)};
    if (asim_is_less(signed_zero(false), plan->min_scale)) {
        factors.scale = at_most(factors.scale, cap_of(plan));
        factors.multiplier = at_least(factors.multiplier, plan->min_scale);
    }
    return factors;
}

static block_factors factors_of(const block_plan *plan, asim_number amax)
{
    return plan->divides ? factors_by_division(plan, amax) : factors_by_reciprocal(plan, amax);
}

static uint32_t scale_code(const block_plan *plan, asim_number amax, asim_number scale)
{
    if (is_nan(amax) && plan->chip->readings.scale_nan_code == ASIM_SCALE_NAN_CODE_PAYLOAD) /* not made quiet */
        return (uint32_t)((asim_float32.max_code + 1) | amax.significand >> (64 - asim_float32.fraction_bits));
    return (uint32_t)asim_nearest_code(&asim_float32, scale);
}

static uint64_t quantized(const block_plan *plan, const block_factors *factors, uint64_t code)
{
    asim_number x = asim_decode(plan->source, code);
    x = plan->divides ? asim_device_quotient(plan->chip, x, factors->scale) : times(x, factors->multiplier);
    return asim_encode(&plan->encoding, x);
}

/* Returns the block's scale. */
static uint32_t quantize_block(const block_plan *plan, asim_group block, const void *x, void *y)
{
    asim_number amax = asim_decode(plan->source, asim_largest_magnitude(plan->source, block, x));
    block_factors factors = factors_of(plan, amax);
    FOR_EACH_MEMBER(at, block)
        store_code(y, at, 1, quantized(plan, &factors, load_code(x, at, bytes_of(plan->source))));
    return scale_code(plan, amax, factors.scale);
}

asim_status asim_divide(const asim_chip *chip, uint32_t numerator, uint32_t divisor, uint32_t *quotient)
{
    RETURN_IF_FAILED(asim_check_chip(chip));
    if (!quotient) return ASIM_NULL_POINTER;
    asim_number result =
        asim_device_quotient(chip, asim_decode(&asim_float32, numerator), asim_decode(&asim_float32, divisor));
    *quotient = (uint32_t)asim_nearest_code(&asim_float32, result);
    return ASIM_OK;
}

asim_status asim_block_quant_one(const asim_chip *chip, const asim_block_quant_config *config, uint32_t amax,
                                 uint32_t x, uint32_t *y, uint32_t *scale)
{
    block_plan plan;
    RETURN_IF_FAILED(plan_blocks(chip, config, &plan));
    if (!y || !scale) return ASIM_NULL_POINTER;
    asim_number magnitude = with_sign(asim_decode(plan.source, amax), false);
    block_factors factors = factors_of(&plan, magnitude);
    *y = (uint32_t)quantized(&plan, &factors, x);
    *scale = scale_code(&plan, magnitude, factors.scale);
    return ASIM_OK;
}

asim_status asim_dynamic_block_quant_on(int32_t kernel, const asim_chip *chip, const asim_block_quant_config *config,
                                        int64_t batch, int64_t m, int64_t n, const void *x, void *y, void *scale)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    block_plan plan;
    RETURN_IF_FAILED(plan_blocks(chip, config, &plan));
    int64_t count = size_product(batch, size_product(m, n));
    asim_tiling tiling = {batch, m, n, config->block_rows, config->block_cols};
    RETURN_IF_FAILED(check_buffer(x, count, bytes_of(plan.source)));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    RETURN_IF_FAILED(check_buffer(scale, groups_in(&tiling), 4));

    uint32_t cap = (uint32_t)asim_nearest_code(&asim_float32, cap_of(&plan));
    if (asim_fast_block_quant(kernel, chip, config, &plan.encoding, cap, batch, m, n, x, y, scale)) return ASIM_OK;

    for (int64_t i = 0, blocks = groups_in(&tiling); i < blocks; i++)
        store_code(scale, i, 4, quantize_block(&plan, asim_group_at(&tiling, i), x, y));
    return ASIM_OK;
}

asim_status asim_dynamic_block_quant(const asim_chip *chip, const asim_block_quant_config *config, int64_t batch,
                                     int64_t m, int64_t n, const void *x, void *y, void *scale)
{
    return asim_dynamic_block_quant_on(ASIM_KERNEL_PORTABLE, chip, config, batch, m, n, x, y, scale);
}
