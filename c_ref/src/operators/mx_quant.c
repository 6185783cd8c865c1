/* DynamicMxQuant and AntiMxQuant. */
#include "../kernels/blocks.h"
#include "../kernels/float_lanes.h"
#include "layer_sizes.h"

enum { MAX_BLOCKSIZE = 1024 };

/* How a block's largest magnitude gives its scale. */
enum {
    BY_EXPONENT,  /* scale_alg 0 */
    BY_PRODUCT,   /* scale_alg 1, and 2 with other limits than these: */
    BY_THRESHOLD  /* scale_alg 2 with a dst_type_max of 0, 6 or 7 */
};

typedef struct {
    asim_chain_run run;
    asim_mx_quant_config config;
    int rule;
    int top_exponent;    /* of the target */
    uint32_t threshold;  /* the bfloat16 fraction above which BY_THRESHOLD doubles the scale */
    uint32_t reciprocal; /* of what BY_PRODUCT maps the largest magnitude to */
    asim_output mxscale;
    int64_t pairs, inner;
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

static void plan_rule(const asim_mx_quant_config *config, mx_plan *plan)
{
    const asim_format *target = asim_format_of(config->target);
    asim_number largest = asim_decode(target, target->max_code), limit = float32_value(config->dst_type_max);
    bool has_threshold = config->scale_alg == 2 && (is_zero(limit) || is_equal(limit, 6) || is_equal(limit, 7));
    asim_number reciprocal = rounded_quotient(&asim_float32, whole_number(1), config->scale_alg == 1 ? largest : limit);
    plan->config = *config;
    plan->rule = config->scale_alg == 0 ? BY_EXPONENT : has_threshold ? BY_THRESHOLD : BY_PRODUCT;
    plan->top_exponent = leading_exponent(largest);
    plan->threshold = is_equal(limit, 7) ? 0x60 : 0x40;
    plan->reciprocal = (uint32_t)asim_nearest_code(&asim_float32, reciprocal);
}

/* ---- A block's scale, from the float32 code of its largest magnitude ---- */

static inline uint32_t code_by_exponent(int top_exponent, uint32_t amax)
{
    int32_t field = (int32_t)(amax >> FRACTION_BITS);
    return (uint32_t)(field == E8M0_NAN ? field : greater(field - top_exponent, 0));
}

/* By the bits, reduced to a bfloat16's. That holds for a float32's infinity or NaN too, and rounding can carry out. */
static uint32_t code_by_threshold(const mx_plan *plan, uint32_t amax)
{
    if (plan->config.source != ASIM_FLOAT32 && amax >= INFINITE_MAGNITUDE) return E8M0_NAN;
    bool truncates = plan->config.source == ASIM_FLOAT32 && plan->config.last_axis;
    uint32_t bits = (truncates ? amax : amax + 0x7FFF + (amax >> 16 & 1)) >> 16;
    int32_t field = (int32_t)e8m0_of_bfloat16(bits);
    return (uint32_t)(field == E8M0_NAN ? field
                                        : greater(field - plan->top_exponent + ((bits & 0x7F) > plan->threshold), 0));
}

static uint32_t raised(const mx_plan *plan, uint32_t amax)
{
    return amax ? (uint32_t)greater(as_signed(amax), magnitude_of(plan->config.max_low_bound)) : 0;
}

static uint64_t rounding_up(const asim_profile *profile, const void *plan, const uint64_t *product)
{
    (void)profile;
    uint64_t field = *product >> FRACTION_BITS, fraction = low_bits(*product, FRACTION_BITS);
    if (field == E8M0_NAN) return field;
    return field + (field ? fraction > 0 : ((const mx_plan *)plan)->config.scale_alg == 1 && fraction > BINADE / 2);
}

static asim_candidates *fork_codes(mx_plan *plan, uint32_t amax, asim_candidates *codes)
{
    if (plan->rule == BY_EXPONENT) return only(codes, code_by_exponent(plan->top_exponent, amax));
    if (plan->rule == BY_THRESHOLD) return only(codes, code_by_threshold(plan, amax));
    asim_candidates largest, reciprocal, product;
    amax = raised(plan, amax);
    if (HAS_HOST_FLOATS && amax < INFINITE_MAGNITUDE && is_tame(amax, TAME_TWO)) {
        uint64_t scale = asim_host_product(amax, plan->reciprocal);
        return only(codes, rounding_up(NULL, plan, &scale));
    }
    asim_fork_product(&plan->run.forking, true, only(&largest, amax), only(&reciprocal, plan->reciprocal), &product);
    return asim_fork(&plan->run.forking, rounding_up, plan, 0, &product, NULL, NULL, codes);
}

static inline uint32_t multiplier_of(int rule, uint32_t code)
{
    uint32_t power = (uint32_t)greater((2 * E8M0_BIAS - (int32_t)code) * BINADE, BINADE / 2);
    return code == E8M0_NAN ? (uint32_t)ALL_ONES_NAN : code == 0 && rule != BY_PRODUCT ? 0 : power;
}

static uint64_t inverting(const asim_profile *profile, const void *plan, const uint64_t *code)
{
    (void)profile;
    return multiplier_of(((const mx_plan *)plan)->rule, (uint32_t)*code);
}

static void fork_multipliers(void *context, uint32_t amax, asim_candidates *multipliers)
{
    mx_plan *plan = (mx_plan *)context;
    asim_candidates codes;
    asim_fork(&plan->run.forking, inverting, plan, 0, fork_codes(plan, amax, &codes), NULL, NULL, multipliers);
}

static void scale_tile(void *context, asim_tile *tile)
{
    mx_plan *plan = (mx_plan *)context;
    asim_candidates codes;
    int64_t at = tile->strip * 2 * plan->pairs + tile->first, stride = 1, count = tile->count;
    if (plan->inner > 1) {
        at = ((tile->matrix * plan->pairs + tile->strip / 2) * plan->inner + tile->first) * 2 + tile->strip % 2;
        stride = 2;
    }
    if (plan->rule == BY_EXPONENT) { /* the usual rule, in loops that vectorize */
        uint8_t scales[CHUNK], *mxscale = (uint8_t *)plan->mxscale.buffer + at;
        for (int64_t block = 0, top_exponent = plan->top_exponent; block < count; block++) {
            uint32_t code = code_by_exponent((int)top_exponent, tile->amax[block]);
            tile->inner[block] = multiplier_of(BY_EXPONENT, code);
            scales[block] = (uint8_t)code;
        }
        if (plan->mxscale.is_mask) return;
        if (stride == 1) memcpy(mxscale, scales, (size_t)count);
        else for (int64_t block = 0; block < count; block++) mxscale[2 * block] = scales[block];
        return;
    }
    for (int64_t block = 0; block < count; block++) {
        uint32_t code = (uint32_t)own_code(fork_codes(plan, tile->amax[block], &codes));
        write_element(&plan->mxscale, at + block * stride, code, codes.count > 1 ? asim_questions_of(&codes) : 0);
        tile->inner[block] = codes.count > 1 ? (uint32_t)WILD : multiplier_of(plan->rule, code);
    }
}

static asim_status quantize_blocks(int32_t kernel, const asim_profile *profile, const asim_mx_quant_config *config,
                                   int64_t outer, int64_t size, int64_t inner, const void *x, void *y, void *mxscale,
                                   bool is_mask, uint64_t *questions)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(check_mx_config(profile, config));
    int64_t count = size_product(outer, size_product(size, inner)), blocksize = config->blocksize;
    int64_t pairs = parts(size, 2 * blocksize), all_pairs = size_product(outer, size_product(pairs, inner));
    RETURN_IF_FAILED(check_buffer(x, count, wide_float_bytes(config->source)));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    RETURN_IF_FAILED(check_buffer(mxscale, all_pairs, 2));

    asim_chain chain = asim_chain_to(profile, config->target);
    chain.round_mode = config->round_mode;
    chain.may_flush = true;
    chain.in_bfloat16 = config->source == ASIM_BFLOAT16;
    mx_plan plan;
    asim_start_chain(&plan.run, kernel, profile, &chain, y, is_mask);
    plan_rule(config, &plan);
    plan.mxscale = output_to(mxscale, is_mask, 1);
    plan.pairs = pairs;
    plan.inner = inner;
    asim_tiling down = {outer, size, inner, blocksize, 1}, along = {1, outer, size, 1, blocksize};
    asim_tiling as_one_row = {1, 1, count, 1, blocksize};
    if (count) {
        memset(mxscale, is_mask, (size_t)(2 * all_pairs)); /* a spare slot is 0, and settled */
        asim_run_blocks(&plan.run, inner > 1 ? &down : size % (2 * blocksize) ? &along : &as_one_row,
                        asim_format_of(config->source), x, scale_tile, fork_multipliers, &plan);
    }
    reported(questions, 1, plan.mxscale.questions);
    return reported(questions, 0, asim_end_chain(&plan.run));
}

asim_status asim_dynamic_mx_quant(int32_t kernel, const asim_profile *profile, const asim_mx_quant_config *config,
                                  int64_t outer, int64_t size, int64_t inner, const void *x, void *y, void *mxscale)
{
    return quantize_blocks(kernel, profile, config, outer, size, inner, x, y, mxscale, false, NULL);
}

asim_status asim_dynamic_mx_quant_settled(int32_t kernel, const asim_profile *profile,
                                          const asim_mx_quant_config *config, int64_t outer, int64_t size,
                                          int64_t inner, const void *x, void *y, void *mxscale, uint64_t *questions)
{
    return quantize_blocks(kernel, profile, config, outer, size, inner, x, y, mxscale, true, questions);
}

/* ---- AntiMxQuant ---- */

static asim_status plan_anti(const asim_profile *profile, const asim_anti_mx_quant_config *config, asim_chain *chain)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (!is_among(config->source, on_arch35(profile, OCP_FLOATS | NIBBLE_FLOATS)) ||
        !is_among(config->target, WIDE_FLOATS))
        return ASIM_BAD_DTYPE;
    bool is_float8 = is_among(config->source, OCP_FLOATS);
    *chain = asim_chain_to(profile, config->target);
    chain->may_flush = true;
    chain->in_bfloat16 = !is_float8;
    chain->saturates = is_float8 || config->target == ASIM_FLOAT16;
    chain->clears_minus_zero = is_float8 && config->target != ASIM_FLOAT32; /* an addition merges two registers */
    return ASIM_OK;
}

static uint32_t factor_of(uint64_t mxscale) { return (uint32_t)bfloat16_of_e8m0(mxscale) << 16; }

asim_status asim_anti_mx_quant_one(const asim_profile *profile, const asim_anti_mx_quant_config *config, uint32_t x,
                                   uint32_t mxscale, uint32_t *y)
{
    asim_chain chain;
    RETURN_IF_FAILED(plan_anti(profile, config, &chain));
    if (!y) return ASIM_NULL_POINTER;
    *y = asim_chain_code(profile, &chain, float32_code(asim_format_of(config->source), x), 0, 0, factor_of(mxscale), 0);
    return ASIM_OK;
}

static asim_status expand_blocks(int32_t kernel, const asim_profile *profile, const asim_anti_mx_quant_config *config,
                                 int64_t m, int64_t n, const void *x, const void *mxscale, void *y, bool is_mask,
                                 uint64_t *questions)
{
    asim_chain chain;
    asim_chain_run run;
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(plan_anti(profile, config, &chain));
    int64_t count = size_product(m, n), row_scales = mx_scale_count(1, n);
    RETURN_IF_FAILED(check_buffer(x, count, 1));
    RETURN_IF_FAILED(check_buffer(mxscale, mx_scale_count(m, n), 1));
    RETURN_IF_FAILED(check_buffer(y, count, bytes_of(chain.target)));
    const asim_format *source = asim_format_of(config->source);
    asim_start_chain(&run, kernel, profile, &chain, y, is_mask);
    for (int64_t row = 0; count && row < m; row++)
        for (int64_t at = 0; at < n; at += CHUNK) {
            uint32_t factors[CHUNK / MX_BLOCK];
            int64_t length = min_of(n - at, CHUNK), blocks = ceil_divide(length, MX_BLOCK);
            forget_bounds(&run.factor);
            for (int64_t block = 0; block < blocks; block++) {
                factors[block] = factor_of(load_code(mxscale, row * row_scales + at / MX_BLOCK + block, 1));
                widen_bounds(&run.factor, factors[block]);
            }
            asim_repeat(kernel, blocks, MX_BLOCK, factors, run.factor.codes);
            asim_load(kernel, &run.x, source, input_at(x, row * n + at, 1), length);
            asim_run_chain(&run, row * n + at, length);
        }
    return reported(questions, 0, asim_end_chain(&run));
}

asim_status asim_anti_mx_quant(int32_t kernel, const asim_profile *profile, const asim_anti_mx_quant_config *config,
                               int64_t m, int64_t n, const void *x, const void *mxscale, void *y)
{
    return expand_blocks(kernel, profile, config, m, n, x, mxscale, y, false, NULL);
}

asim_status asim_anti_mx_quant_settled(int32_t kernel, const asim_profile *profile,
                                       const asim_anti_mx_quant_config *config, int64_t m, int64_t n, const void *x,
                                       const void *mxscale, void *y, uint64_t *questions)
{
    return expand_blocks(kernel, profile, config, m, n, x, mxscale, y, true, questions);
}
