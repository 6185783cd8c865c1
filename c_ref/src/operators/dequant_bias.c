/* DequantBias. */
#include "../kernels/choice.h"
#include "../units/vector_output.h"

typedef struct {
    const asim_format *weight, *bias;
    bool has_activate_scale, has_integer_bias, has_float_bias;
    asim_alu alu;
    asim_encoding encoding;
} dequant_plan;

static asim_status plan_dequant(const asim_profile *profile, const asim_dequant_bias_config *config, dequant_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_flag(config->has_activate_scale) || !is_flag(config->has_bias)) return ASIM_BAD_MODE;
    int32_t bias = config->has_bias ? config->bias_dtype : (int32_t)ASIM_INT32;
    if (!is_among(config->weight_dtype, DTYPE(FLOAT32) | DTYPE(BFLOAT16)) ||
        !is_among(bias, WIDE_FLOATS | DTYPE(INT32)) || !is_among(config->target, HALF_FLOATS))
        return ASIM_BAD_DTYPE;
    plan->weight = asim_format_of(config->weight_dtype);
    plan->bias = asim_format_of(bias);
    plan->has_activate_scale = config->has_activate_scale;
    plan->has_float_bias = bias != ASIM_INT32;
    plan->has_integer_bias = config->has_bias && !plan->has_float_bias;
    plan->alu = quantizer_alu(profile);
    plan->encoding = dequantized_output(profile, config->target);
    return ASIM_OK;
}

static uint64_t dequantized(const dequant_plan *plan, uint64_t x, uint64_t weight, uint64_t activate, uint64_t bias)
{
    if (plan->has_integer_bias) x += bias; /* decoding takes the low 32 bits, so the sum wraps */
    asim_number p = asim_nearest(&asim_float32, whole_number(sign_extended(x, 32)));
    asim_number last_scale = asim_decode(plan->weight, weight);
    if (plan->has_activate_scale) {
        p = asim_multiply(plan->alu, p, last_scale);
        last_scale = float32_value(activate);
    }
    p = plan->has_float_bias ? asim_multiply_add(plan->alu, p, last_scale, asim_decode(plan->bias, bias))
                             : asim_multiply(plan->alu, p, last_scale);
    return asim_encode(&plan->encoding, p);
}

asim_status asim_dequant_bias_one(const asim_profile *profile, const asim_dequant_bias_config *config, uint32_t x,
                                  uint32_t weight_scale, uint32_t activate_scale, uint32_t bias, uint32_t *y)
{
    dequant_plan plan;
    RETURN_IF_FAILED(plan_dequant(profile, config, &plan));
    if (!y) return ASIM_NULL_POINTER;
    *y = (uint32_t)dequantized(&plan, x, weight_scale, activate_scale, bias);
    return ASIM_OK;
}

asim_status asim_dequant_bias(int32_t kernel, const asim_profile *profile, const asim_dequant_bias_config *config,
                              int64_t m, int64_t n, const void *x, const void *weight_scale, const void *activate_scale,
                              const void *bias, void *y)
{
    dequant_plan plan;
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(plan_dequant(profile, config, &plan));
    int64_t count = size_product(m, n);
    RETURN_IF_FAILED(check_buffer(x, count, 4));
    RETURN_IF_FAILED(check_buffer(weight_scale, n, bytes_of(plan.weight)));
    RETURN_IF_FAILED(check_optional(config->has_activate_scale, activate_scale, m, 4));
    RETURN_IF_FAILED(check_optional(config->has_bias, bias, n, bytes_of(plan.bias)));
    RETURN_IF_FAILED(check_buffer(y, count, 2));
    for (int64_t i = 0, at = 0; at < count; i++)
        for (int64_t j = 0; j < n; j++, at++)
            store_code(y, at, 2,
                       dequantized(&plan, load_code(x, at, 4), load_code(weight_scale, j, bytes_of(plan.weight)),
                                   optional_code(activate_scale, i, 4), optional_code(bias, j, bytes_of(plan.bias))));
    return ASIM_OK;
}
