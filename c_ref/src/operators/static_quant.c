/* AscendQuantV2, Quantize and AscendAntiQuantV2: element by element, under a scale and an offset for each channel. */
#include "../kernels/chain.h"

typedef struct {
    const asim_profile *profile;
    asim_chain chain; /* its first factor is the scale too, and its addend the offset */
    const asim_format *source, *scale, *offset;
} channel_plan;

static channel_plan plan_of(const asim_profile *profile, int32_t source, int32_t scale, int32_t offset, int32_t target)
{
    channel_plan plan = {profile, asim_chain_to(profile, target), asim_format_of(source), asim_format_of(scale),
                         asim_format_of(offset)};
    return plan;
}

static asim_status run_one(const channel_plan *plan, uint32_t x, uint32_t scale, uint32_t offset, uint32_t *y)
{
    if (!y) return ASIM_NULL_POINTER;
    scale = float32_code(plan->scale, scale);
    offset = float32_code(plan->offset, offset);
    *y = asim_chain_code(plan->profile, &plan->chain, float32_code(plan->source, x), offset, scale, scale, offset);
    return ASIM_OK;
}

static asim_status run_channels(int32_t kernel, const channel_plan *plan, int64_t outer, int64_t channels,
                                int64_t inner, const void *x, const void *scales, const void *offsets, void *y,
                                bool is_mask, uint64_t *questions)
{
    const asim_chain *chain = &plan->chain;
    int64_t count = size_product(outer, size_product(channels, inner));
    int x_bytes = bytes_of(plan->source);
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(check_buffer(x, count, x_bytes));
    RETURN_IF_FAILED(check_buffer(scales, channels, bytes_of(plan->scale)));
    RETURN_IF_FAILED(check_optional(chain->has_offset || chain->has_addend, offsets, channels, bytes_of(plan->offset)));
    RETURN_IF_FAILED(check_buffer(y, count, bytes_of(chain->target)));
    asim_chain_run run;
    asim_start_chain(&run, kernel, plan->profile, chain, y, is_mask);
    for (int64_t at = 0; at < count; at += CHUNK) {
        int64_t length = min_of(count - at, CHUNK);
        asim_operand *added = chain->has_addend ? &run.addend : &run.offset;
        asim_load(kernel, &run.x, plan->source, input_at(x, at, x_bytes), length);
        asim_load_along(kernel, &run.factor, plan->scale, scales, channels, inner, at, length);
        if (chain->has_first) asim_load_along(kernel, &run.first, plan->scale, scales, channels, inner, at, length);
        if (offsets) asim_load_along(kernel, added, plan->offset, offsets, channels, inner, at, length);
        asim_run_chain(&run, at, length);
    }
    return reported(questions, 0, asim_end_chain(&run));
}

/* ---- AscendQuantV2 ---- */

static bool has_round_mode(int32_t target, int32_t mode)
{
    if (target == ASIM_HIFLOAT8) return mode == ASIM_ROUND || mode == ASIM_HYBRID;
    if (is_among(target, OCP_FLOATS)) return mode == ASIM_RINT;
    return in_range(mode, ASIM_RINT, ASIM_TRUNC) && mode != ASIM_ROUND;
}

static asim_status plan_ascend_quant(const asim_profile *profile, const asim_ascend_quant_config *config,
                                     channel_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    uint64_t targets = DTYPE(INT8) | DTYPE(INT4) | on_arch35(profile, BYTE_FLOATS);
    if (!is_among(config->source, WIDE_FLOATS) || !is_among(config->target, targets)) return ASIM_BAD_DTYPE;
    if (!is_flag(config->sqrt_mode) || !is_flag(config->by_row) || !is_flag(config->has_offset) ||
        !has_round_mode(config->target, config->round_mode))
        return ASIM_BAD_MODE;
    *plan = plan_of(profile, config->source, config->source, config->source, config->target);
    plan->chain.round_mode = config->round_mode;
    plan->chain.may_wrap = !is_a2(profile);
    plan->chain.has_offset = config->has_offset;
    plan->chain.has_first = config->sqrt_mode && (is_a2(profile) || config->by_row);
    plan->chain.squares_factor = config->sqrt_mode && !plan->chain.has_first;
    return ASIM_OK;
}

asim_status asim_ascend_quant_one(const asim_profile *profile, const asim_ascend_quant_config *config, uint32_t x,
                                  uint32_t scale, uint32_t offset, uint32_t *y)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_ascend_quant(profile, config, &plan));
    return run_one(&plan, x, scale, offset, y);
}

asim_status asim_ascend_quant_v2(int32_t kernel, const asim_profile *profile, const asim_ascend_quant_config *config,
                                 int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scale,
                                 const void *offset, void *y)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_ascend_quant(profile, config, &plan));
    return run_channels(kernel, &plan, outer, channels, inner, x, scale, offset, y, false, NULL);
}

asim_status asim_ascend_quant_v2_settled(int32_t kernel, const asim_profile *profile,
                                         const asim_ascend_quant_config *config, int64_t outer, int64_t channels,
                                         int64_t inner, const void *x, const void *scale, const void *offset, void *y,
                                         uint64_t *questions)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_ascend_quant(profile, config, &plan));
    return run_channels(kernel, &plan, outer, channels, inner, x, scale, offset, y, true, questions);
}

/* ---- Quantize ---- */

static asim_status plan_quantize(const asim_profile *profile, const asim_quantize_config *config, channel_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_flag(config->has_zero_points)) return ASIM_BAD_MODE;
    uint64_t integers = BYTE_INTEGERS | DTYPE(INT32), zero_points = integers | DTYPE(BFLOAT16) | DTYPE(FLOAT32);
    if (!is_among(config->source, WIDE_FLOATS) || !is_among(config->scale_dtype, WIDE_FLOATS) ||
        (config->has_zero_points && !is_among(config->zero_point_dtype, zero_points)) ||
        !is_among(config->target, integers | on_arch35(profile, BYTE_FLOATS)))
        return ASIM_BAD_DTYPE;
    int32_t zero_point = config->has_zero_points ? config->zero_point_dtype : config->scale_dtype;
    *plan = plan_of(profile, config->source, config->scale_dtype, zero_point, config->target);
    plan->chain.divides = plan->chain.may_wrap = true;
    plan->chain.has_offset = config->has_zero_points;
    return ASIM_OK;
}

asim_status asim_quantize_one(const asim_profile *profile, const asim_quantize_config *config, uint32_t x,
                              uint32_t scale, uint32_t zero_point, uint32_t *y)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_quantize(profile, config, &plan));
    return run_one(&plan, x, scale, zero_point, y);
}

asim_status asim_quantize(int32_t kernel, const asim_profile *profile, const asim_quantize_config *config,
                          int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scales,
                          const void *zero_points, void *y)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_quantize(profile, config, &plan));
    return run_channels(kernel, &plan, outer, channels, inner, x, scales, zero_points, y, false, NULL);
}

asim_status asim_quantize_settled(int32_t kernel, const asim_profile *profile, const asim_quantize_config *config,
                                  int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scales,
                                  const void *zero_points, void *y, uint64_t *questions)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_quantize(profile, config, &plan));
    return run_channels(kernel, &plan, outer, channels, inner, x, scales, zero_points, y, true, questions);
}

/* ---- AscendAntiQuantV2 ---- */

static asim_status plan_anti_quant(const asim_profile *profile, const asim_anti_quant_config *config,
                                   channel_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->source, DTYPE(INT8) | DTYPE(INT4) | on_arch35(profile, BYTE_FLOATS)) ||
        !is_among(config->scale_dtype, DTYPE(FLOAT32) | DTYPE(BFLOAT16)) || !is_among(config->target, HALF_FLOATS))
        return ASIM_BAD_DTYPE;
    if (!in_range(config->sqrt_mode, 0, !is_among(config->source, BYTE_FLOATS)) || !is_flag(config->has_offset))
        return ASIM_BAD_MODE;
    *plan = plan_of(profile, config->source, config->scale_dtype, config->scale_dtype, config->target);
    plan->chain.may_saturate = true;
    plan->chain.has_addend = config->has_offset;
    plan->chain.has_first = config->sqrt_mode && is_a2(profile);
    plan->chain.squares_factor = config->sqrt_mode && !is_a2(profile);
    return ASIM_OK;
}

asim_status asim_ascend_anti_quant_one(const asim_profile *profile, const asim_anti_quant_config *config, uint32_t x,
                                       uint32_t scale, uint32_t offset, uint32_t *y)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_anti_quant(profile, config, &plan));
    return run_one(&plan, x, scale, offset, y);
}

asim_status asim_ascend_anti_quant_v2(int32_t kernel, const asim_profile *profile, const asim_anti_quant_config *config,
                                      int64_t outer, int64_t channels, int64_t inner, const void *x, const void *scale,
                                      const void *offset, void *y)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_anti_quant(profile, config, &plan));
    return run_channels(kernel, &plan, outer, channels, inner, x, scale, offset, y, false, NULL);
}

asim_status asim_ascend_anti_quant_v2_settled(int32_t kernel, const asim_profile *profile,
                                              const asim_anti_quant_config *config, int64_t outer, int64_t channels,
                                              int64_t inner, const void *x, const void *scale, const void *offset,
                                              void *y, uint64_t *questions)
{
    channel_plan plan;
    RETURN_IF_FAILED(plan_anti_quant(profile, config, &plan));
    return run_channels(kernel, &plan, outer, channels, inner, x, scale, offset, y, true, questions);
}
