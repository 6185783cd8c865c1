/* AscendQuantV2, Quantize and AscendAntiQuantV2: element by element, under a scale and an offset for each channel. */
#include "../kernels/choice.h"
#include "../units/hifloat8.h"
#include "../units/vector_output.h"

enum { SCALE_ONCE, SCALE_TWICE, SCALE_SQUARED };

typedef struct channel_plan channel_plan;
typedef asim_number channel_steps(const channel_plan *plan, asim_number x, asim_number scale, asim_number offset);

struct channel_plan {
    const asim_profile *profile;
    channel_steps *steps;
    const asim_format *source, *scale, *offset;
    bool has_offset;
    int scaling;
    asim_alu alu;
    asim_encoding encoding;
};

static channel_plan plan_of(const asim_profile *profile, channel_steps *steps, int32_t source, int32_t scale,
                            int32_t offset, bool has_offset, asim_encoding encoding)
{
    channel_plan plan;
    plan.profile = profile;
    plan.steps = steps;
    plan.source = asim_format_of(source);
    plan.scale = asim_format_of(scale);
    plan.offset = asim_format_of(has_offset ? offset : scale);
    plan.has_offset = has_offset;
    plan.scaling = SCALE_ONCE;
    plan.alu = quantizer_alu(profile);
    plan.encoding = encoding;
    return plan;
}

static uint64_t element(const channel_plan *plan, uint64_t x, uint64_t scale, uint64_t offset)
{
    asim_number q = plan->steps(plan, asim_decode(plan->source, x), asim_decode(plan->scale, scale),
                                as_float32(plan->offset, offset));
    if (plan->encoding.round_mode == ASIM_HYBRID)
        q = asim_round_hybrid(&plan->profile->chip.readings, &asim_float32, asim_nearest_code(&asim_float32, q));
    return asim_encode(&plan->encoding, q);
}

static asim_status run_one(const channel_plan *plan, uint32_t x, uint32_t scale, uint32_t offset, uint32_t *y)
{
    if (!y) return ASIM_NULL_POINTER;
    *y = (uint32_t)element(plan, x, scale, offset);
    return ASIM_OK;
}

static asim_status run_channels(int32_t kernel, const channel_plan *plan, int64_t outer, int64_t channels,
                                int64_t inner, const void *x, const void *scales, const void *offsets, void *y)
{
    int64_t count = size_product(outer, size_product(channels, inner));
    int x_bytes = bytes_of(plan->source), y_bytes = bytes_of(plan->encoding.format);
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(check_buffer(x, count, x_bytes));
    RETURN_IF_FAILED(check_buffer(scales, channels, bytes_of(plan->scale)));
    RETURN_IF_FAILED(check_optional(plan->has_offset, offsets, channels, bytes_of(plan->offset)));
    RETURN_IF_FAILED(check_buffer(y, count, y_bytes));
    for (int64_t at = 0, channel = 0; at < count; channel = channel + 1 < channels ? channel + 1 : 0) {
        uint64_t scale = load_code(scales, channel, bytes_of(plan->scale));
        uint64_t offset = optional_code(offsets, channel, bytes_of(plan->offset));
        for (int64_t end = at + inner; at < end; at++)
            store_code(y, at, y_bytes, element(plan, load_code(x, at, x_bytes), scale, offset));
    }
    return ASIM_OK;
}

/* sqrt_mode's first multiplication. The last one is x * scale in every mode. */
static void apply_sqrt_mode(const channel_plan *plan, asim_number *x, asim_number *scale)
{
    if (plan->scaling == SCALE_TWICE) *x = asim_multiply(plan->alu, *x, *scale);
    if (plan->scaling == SCALE_SQUARED) *scale = asim_multiply(plan->alu, *scale, *scale);
}

/* ---- AscendQuantV2 ---- */

static asim_number ascend_quant_steps(const channel_plan *plan, asim_number x, asim_number scale, asim_number offset)
{
    apply_sqrt_mode(plan, &x, &scale);
    return plan->has_offset ? asim_multiply_add(plan->alu, x, scale, offset) : asim_multiply(plan->alu, x, scale);
}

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
    *plan = plan_of(profile, ascend_quant_steps, config->source, config->source, config->source, config->has_offset,
                    quantized_output(profile, config->target, config->round_mode, !is_a2(profile)));
    if (config->sqrt_mode) plan->scaling = is_a2(profile) || config->by_row ? SCALE_TWICE : SCALE_SQUARED;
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
    return run_channels(kernel, &plan, outer, channels, inner, x, scale, offset, y);
}

/* ---- Quantize ---- */

static asim_number quantize_steps(const channel_plan *plan, asim_number x, asim_number scale, asim_number zero_point)
{
    asim_number quotient = asim_device_quotient(&plan->profile->chip, x, scale);
    return plan->has_offset ? asim_add(plan->alu, quotient, zero_point) : quotient;
}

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
    *plan = plan_of(profile, quantize_steps, config->source, config->scale_dtype, config->zero_point_dtype,
                    config->has_zero_points,
                    quantized_output(profile, config->target, asim_format_of(config->target)->nearest_mode, true));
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
    return run_channels(kernel, &plan, outer, channels, inner, x, scales, zero_points, y);
}

/* ---- AscendAntiQuantV2 ---- */

static asim_number anti_quant_steps(const channel_plan *plan, asim_number x, asim_number scale, asim_number offset)
{
    if (plan->has_offset) x = asim_add(plan->alu, x, offset);
    apply_sqrt_mode(plan, &x, &scale);
    return asim_multiply(plan->alu, x, scale);
}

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
    *plan = plan_of(profile, anti_quant_steps, config->source, config->scale_dtype, config->scale_dtype,
                    config->has_offset, dequantized_output(profile, config->target));
    if (config->sqrt_mode) plan->scaling = is_a2(profile) ? SCALE_TWICE : SCALE_SQUARED;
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
    return run_channels(kernel, &plan, outer, channels, inner, x, scale, offset, y);
}
