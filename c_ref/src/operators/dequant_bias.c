/* DequantBias. */
#include "../kernels/chain.h"

typedef struct {
    const asim_format *weight, *bias;
    bool has_integer_bias; /* which is added to x, so that the sum wraps */
    asim_chain chain;      /* with an activate_scale, the weight's is its first factor */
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
    plan->has_integer_bias = config->has_bias && bias == ASIM_INT32;
    plan->chain = asim_chain_to(profile, config->target);
    plan->chain.has_first = config->has_activate_scale;
    plan->chain.has_offset = bias != ASIM_INT32;
    plan->chain.may_saturate = true;
    return ASIM_OK;
}

asim_status asim_dequant_bias_one(const asim_profile *profile, const asim_dequant_bias_config *config, uint32_t x,
                                  uint32_t weight_scale, uint32_t activate_scale, uint32_t bias, uint32_t *y)
{
    dequant_plan plan;
    RETURN_IF_FAILED(plan_dequant(profile, config, &plan));
    if (!y) return ASIM_NULL_POINTER;
    uint32_t weight = float32_code(plan.weight, weight_scale);
    x = float32_code(asim_format_of(ASIM_INT32), plan.has_integer_bias ? x + bias : x);
    *y = asim_chain_code(profile, &plan.chain, x, 0, weight, plan.chain.has_first ? activate_scale : weight,
                         float32_code(plan.bias, bias));
    return ASIM_OK;
}

static asim_status dequantize(int32_t kernel, const asim_profile *profile, const asim_dequant_bias_config *config,
                              int64_t m, int64_t n, const void *x, const void *weight_scale, const void *activate_scale,
                              const void *bias, void *y, bool is_mask, uint64_t *questions)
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
    const asim_format *int32 = asim_format_of(ASIM_INT32);
    asim_chain_run run;
    asim_start_chain(&run, kernel, profile, &plan.chain, y, is_mask);
    for (int64_t at = 0; at < count; at += CHUNK) {
        uint32_t sums[CHUNK];
        int64_t length = min_of(count - at, CHUNK);
        for (int64_t lane = 0, column = at % n; plan.has_integer_bias && lane < length; column = 0)
            for (int64_t end = min_of(length, lane + n - column); lane < end; lane++, column++)
                sums[lane] = lane_of(x, at + lane, 4) + lane_of(bias, column, 4);
        asim_load(kernel, &run.x, int32, plan.has_integer_bias ? sums : input_at(x, at, 4), length);
        asim_load_along(kernel, activate_scale ? &run.first : &run.factor, plan.weight, weight_scale, n, 1, at, length);
        if (activate_scale) asim_load_along(kernel, &run.factor, &asim_float32, activate_scale, m, n, at, length);
        if (plan.chain.has_offset) asim_load_along(kernel, &run.offset, plan.bias, bias, n, 1, at, length);
        asim_run_chain(&run, at, length);
    }
    return reported(questions, 0, asim_end_chain(&run));
}

asim_status asim_dequant_bias(int32_t kernel, const asim_profile *profile, const asim_dequant_bias_config *config,
                              int64_t m, int64_t n, const void *x, const void *weight_scale, const void *activate_scale,
                              const void *bias, void *y)
{
    return dequantize(kernel, profile, config, m, n, x, weight_scale, activate_scale, bias, y, false, NULL);
}

asim_status asim_dequant_bias_settled(int32_t kernel, const asim_profile *profile,
                                      const asim_dequant_bias_config *config, int64_t m, int64_t n, const void *x,
                                      const void *weight_scale, const void *activate_scale, const void *bias, void *y,
                                      uint64_t *questions)
{
    return dequantize(kernel, profile, config, m, n, x, weight_scale, activate_scale, bias, y, true, questions);
}
