/* DynamicMxQuant and AntiMxQuant. */
#include "../kernels/choice.h"
#include "../units/group.h"
#include "../units/vector_output.h"
#include "layer_sizes.h"

enum { MAX_BLOCKSIZE = 1024 };

/* How a block's largest magnitude gives its scale. */
enum {
    BY_EXPONENT,  /* scale_alg 0 */
    BY_PRODUCT,   /* scale_alg 1, and 2 with other limits than these: */
    BY_THRESHOLD  /* scale_alg 2 with a dst_type_max of 0, 6 or 7 */
};

typedef struct {
    asim_mx_quant_config config;
    const asim_format *source;
    int rule;
    int top_exponent;       /* of the target */
    uint32_t threshold;     /* the bfloat16 fraction above which BY_THRESHOLD doubles the scale */
    asim_number reciprocal; /* of what BY_PRODUCT maps the largest magnitude to */
    asim_alu alu;           /* of the elements' product */
    asim_encoding encoding;
} mx_plan;

static bool is_equal(asim_number x, int64_t value) { return is_zero(asim_sum_of(x, whole_number(-value))); }

static asim_status check_mx_config(const asim_profile *profile, const asim_mx_quant_config *config)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->source, WIDE_FLOATS) ||
        !is_among(config->target, on_arch35(profile, OCP_FLOATS | NIBBLE_FLOATS)))
        return ASIM_BAD_DTYPE;
    if (!in_range(config->blocksize, 1, MAX_BLOCKSIZE) || config->blocksize % MX_BLOCK) return ASIM_BAD_SIZE;

    int32_t mode = config->round_mode, alg = config->scale_alg;
    bool is_float8 = is_among(config->target, OCP_FLOATS);
    bool has_mode = mode == ASIM_RINT || (!is_float8 && (mode == ASIM_ROUND || mode == ASIM_FLOOR));
    bool has_alg = alg == 0 || (alg == 1 && is_float8) ||
                   (alg == 2 && config->target == ASIM_FLOAT4_E2M1FN && config->blocksize == MX_BLOCK);
    if (!has_mode || !has_alg || !is_flag(config->last_axis)) return ASIM_BAD_MODE;

    asim_number limit = float32_value(config->dst_type_max), bound = float32_value(config->max_low_bound);
    bool is_outside = is_nan(limit) || asim_is_less(limit, whole_number(6)) || asim_is_less(whole_number(12), limit);
    if (is_outside && !is_zero(limit)) return ASIM_BAD_VALUE;
    return is_zero(bound) || (alg == 1 && is_finite(bound) && !bound.negative) ? ASIM_OK : ASIM_BAD_VALUE;
}

static mx_plan plan_mx(const asim_profile *profile, const asim_mx_quant_config *config)
{
    const asim_format *target = asim_format_of(config->target);
    asim_number largest = asim_decode(target, target->max_code), limit = float32_value(config->dst_type_max);
    bool has_threshold = config->scale_alg == 2 && (is_zero(limit) || is_equal(limit, 6) || is_equal(limit, 7));
    mx_plan plan;
    plan.config = *config;
    plan.source = asim_format_of(config->source);
    plan.rule = config->scale_alg == 0 ? BY_EXPONENT : has_threshold ? BY_THRESHOLD : BY_PRODUCT;
    plan.top_exponent = leading_exponent(largest);
    plan.threshold = is_equal(limit, 7) ? 0x60 : 0x40;
    plan.reciprocal = rounded_quotient(&asim_float32, whole_number(1), config->scale_alg == 1 ? largest : limit);
    plan.alu = float32_alu(vector_flushes(profile), false);
    if (config->source == ASIM_BFLOAT16) plan.alu.format = plan.source;
    plan.encoding = encoding_of(target, config->round_mode, true);
    return plan;
}

/* From the float32 bits of the largest magnitude, which are first reduced to a bfloat16's. */
static int64_t code_by_threshold(const mx_plan *plan, uint64_t amax)
{
    bool truncates = plan->config.source == ASIM_FLOAT32 && plan->config.last_axis;
    uint64_t bits = (truncates ? amax : amax + 0x7FFF + (amax >> 16 & 1)) >> 16;
    int64_t field = (int64_t)e8m0_of_bfloat16(bits);
    return field == E8M0_NAN ? field : max_of(field - plan->top_exponent + ((bits & 0x7F) > plan->threshold), 0);
}

static int64_t code_by_product(const mx_plan *plan, asim_number amax)
{
    if (is_zero(amax)) return 0;
    amax = at_least(amax, float32_value(plan->config.max_low_bound));
    asim_number product = asim_multiply(float32_alu(plan->alu.flushes, false), amax, plan->reciprocal);
    uint64_t bits = asim_nearest_code(&asim_float32, product), field = bits >> 23, fraction = low_bits(bits, 23);
    bool goes_up = field ? fraction > 0 : plan->config.scale_alg == 1 && fraction > 0x400000;
    return (int64_t)field + goes_up;
}

/* `largest` is a code of the source, without its sign. */
static int64_t scale_code(const mx_plan *plan, uint64_t largest)
{
    /* Here even an infinity or a NaN goes by its bits, and rounding can carry out of them. */
    if (plan->rule == BY_THRESHOLD && plan->config.source == ASIM_FLOAT32) return code_by_threshold(plan, largest);
    asim_number amax = asim_decode(plan->source, largest);
    if (!is_finite(amax)) return E8M0_NAN;
    if (plan->rule == BY_PRODUCT) return code_by_product(plan, amax);
    if (plan->rule == BY_THRESHOLD) return code_by_threshold(plan, asim_nearest_code(&asim_float32, amax));
    return is_zero(amax) ? 0 : max_of(leading_exponent(amax) + E8M0_BIAS - plan->top_exponent, 0);
}

static asim_number multiplier_of(const mx_plan *plan, int64_t code)
{
    if (code == E8M0_NAN) return created_nan();
    return code == 0 && plan->rule != BY_PRODUCT ? signed_zero(false) : scaled_integer(1, E8M0_BIAS - (int)code);
}

/* Returns the block's scale. */
static uint64_t quantize_block(const mx_plan *plan, asim_group block, const void *x, void *y)
{
    int64_t code = scale_code(plan, asim_largest_magnitude(plan->source, block, x));
    asim_number multiplier = multiplier_of(plan, code);
    FOR_EACH_MEMBER(at, block) {
        asim_number product = asim_multiply(plan->alu, load_number(plan->source, x, at), multiplier);
        store_code(y, at, 1, asim_encode(&plan->encoding, product));
    }
    return (uint64_t)code;
}

asim_status asim_dynamic_mx_quant(int32_t kernel, const asim_profile *profile, const asim_mx_quant_config *config,
                                  int64_t outer, int64_t size, int64_t inner, const void *x, void *y, void *mxscale)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(check_mx_config(profile, config));
    mx_plan plan = plan_mx(profile, config);
    int64_t count = size_product(outer, size_product(size, inner)), blocksize = config->blocksize;
    int64_t pairs = parts(size, 2 * blocksize);
    RETURN_IF_FAILED(check_buffer(x, count, bytes_of(plan.source)));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    RETURN_IF_FAILED(check_buffer(mxscale, size_product(outer, size_product(pairs, inner)), 2));
    if (count == 0) return ASIM_OK;

    for (int64_t i = 0; i < outer; i++)
        for (int64_t j = 0; j < 2 * pairs; j++)
            for (int64_t lane = 0, first = j * blocksize; lane < inner; lane++) {
                asim_group block = {(i * size + first) * inner + lane, min_of(blocksize, size - first), 1, inner};
                uint64_t code = first < size ? quantize_block(&plan, block, x, y) : 0;
                store_code(mxscale, ((i * pairs + j / 2) * inner + lane) * 2 + j % 2, 1, code);
            }
    return ASIM_OK;
}

/* ---- AntiMxQuant ---- */

typedef struct {
    const asim_format *source, *bfloat16;
    asim_alu alu;
    asim_encoding encoding;
    bool adds_zero; /* the kernel merges two registers by an addition */
} anti_plan;

static asim_status plan_anti(const asim_profile *profile, const asim_anti_mx_quant_config *config, anti_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->source, on_arch35(profile, OCP_FLOATS | NIBBLE_FLOATS)) ||
        !is_among(config->target, WIDE_FLOATS))
        return ASIM_BAD_DTYPE;
    bool is_float8 = is_among(config->source, OCP_FLOATS);
    plan->source = asim_format_of(config->source);
    plan->bfloat16 = asim_format_of(ASIM_BFLOAT16);
    plan->alu = float32_alu(vector_flushes(profile), false);
    if (!is_float8) plan->alu.format = plan->bfloat16;
    plan->encoding = float_output(profile, config->target, is_float8 || config->target == ASIM_FLOAT16);
    plan->adds_zero = is_float8 && config->target != ASIM_FLOAT32;
    return ASIM_OK;
}

static uint64_t expanded(const anti_plan *plan, uint64_t x, uint64_t mxscale)
{
    asim_number scale = asim_decode(plan->bfloat16, bfloat16_of_e8m0(mxscale));
    uint64_t code = asim_encode(&plan->encoding, asim_multiply(plan->alu, asim_decode(plan->source, x), scale));
    return plan->adds_zero && code == sign_bit_of(plan->encoding.format) ? 0 : code;
}

asim_status asim_anti_mx_quant_one(const asim_profile *profile, const asim_anti_mx_quant_config *config, uint32_t x,
                                   uint32_t mxscale, uint32_t *y)
{
    anti_plan plan;
    RETURN_IF_FAILED(plan_anti(profile, config, &plan));
    if (!y) return ASIM_NULL_POINTER;
    *y = (uint32_t)expanded(&plan, x, mxscale);
    return ASIM_OK;
}

asim_status asim_anti_mx_quant(int32_t kernel, const asim_profile *profile, const asim_anti_mx_quant_config *config,
                               int64_t m, int64_t n, const void *x, const void *mxscale, void *y)
{
    anti_plan plan;
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(plan_anti(profile, config, &plan));
    int64_t count = size_product(m, n), row_scales = mx_scale_count(1, n);
    int y_bytes = bytes_of(plan.encoding.format);
    RETURN_IF_FAILED(check_buffer(x, count, 1));
    RETURN_IF_FAILED(check_buffer(mxscale, mx_scale_count(m, n), 1));
    RETURN_IF_FAILED(check_buffer(y, count, y_bytes));
    for (int64_t i = 0, at = 0; at < count; i++)
        for (int64_t j = 0; j < n; j++, at++)
            store_code(y, at, y_bytes,
                       expanded(&plan, load_code(x, at, 1), load_code(mxscale, i * row_scales + j / MX_BLOCK, 1)));
    return ASIM_OK;
}
