/* DynamicBlockQuant. */
#include "../kernels/blocks.h"
#include "../kernels/float_lanes.h"

typedef struct {
    asim_forking *forking;
    const asim_format *source;
    asim_chain chain;
    asim_candidates full_scale, per_full_scale, min_scale, one;
    asim_candidates caps; /* the upper limit on a scale */
    bool is_limited;      /* on the reciprocal method, by a positive min_scale */
    /* For a whole tensor: */
    asim_chain_run *run;
    asim_output scale;
    int64_t down, across;
    bool has_tame_caps;
    uint32_t least_cap, greatest_cap;
    uint32_t constants[CHUNK]; /* the full scale that divides the maxima, or the 1 that they divide */
} block_plan;

static asim_status check_blocks(const asim_profile *profile, const asim_block_quant_config *config)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    uint64_t targets = divider_flushes(&profile->chip) ? DTYPE(INT8) | BYTE_FLOATS : DTYPE(INT8);
    if (!is_among(config->source, WIDE_FLOATS) || !is_among(config->target, targets)) return ASIM_BAD_DTYPE;
    if (config->block_rows < 1 || config->block_cols < 1) return ASIM_BAD_SIZE;
    bool is_valid = in_range(config->full_scale, 1, UINT16_MAX) && !is_below_zero(float32_value(config->min_scale));
    return is_valid ? ASIM_OK : ASIM_BAD_VALUE;
}

static asim_chain chain_of(const asim_profile *profile, const asim_block_quant_config *config)
{
    asim_chain chain = asim_chain_to(profile, config->target);
    chain.divides = profile->chip.block_quant_method == ASIM_BLOCK_QUANT_METHOD_DIVIDE;
    chain.may_flush = false;
    return chain;
}

static void plan_blocks(asim_forking *forking, const asim_block_quant_config *config, block_plan *plan)
{
    asim_number one = whole_number(1), full_scale = whole_number(config->full_scale);
    asim_number min_scale = float32_value(config->min_scale);
    plan->forking = forking;
    plan->source = asim_format_of(config->source);
    plan->chain = chain_of(&forking->profile, config);
    plan->is_limited = asim_is_less(signed_zero(false), min_scale);
    only_number(&plan->one, one);
    only_number(&plan->full_scale, full_scale);
    only_number(&plan->per_full_scale, rounded_quotient(&asim_float32, one, full_scale));
    only_number(&plan->min_scale, min_scale);
    if (plan->chain.divides) asim_fork_quotient(forking, VECTOR_DIVIDER, &plan->one, &plan->min_scale, &plan->caps);
    else
        only_number(&plan->caps,
                    plan->is_limited ? rounded_quotient(&asim_float32, one, min_scale) : signed_infinity(false));
}

/* ---- One block ---- */

/* Only a finite scale is capped. A NaN cap gives NaN. */
static asim_number capping(const asim_profile *profile, const void *plan, const asim_number *x)
{
    (void)profile, (void)plan;
    return is_finite(x[0]) && (is_nan(x[1]) || asim_is_less(x[1], x[0])) ? x[1] : x[0];
}

static asim_number inverting(const asim_profile *profile, const void *context, const asim_number *amax)
{
    const block_plan *plan = (const block_plan *)context;
    asim_number reciprocal = asim_device_quotient(&profile->chip, whole_number(1), *amax);
    return rounded_product(&asim_float32, reciprocal, float32_value(own_code(&plan->full_scale)));
}

static asim_number raising(const asim_profile *profile, const void *plan, const asim_number *x)
{
    (void)profile;
    return ((const block_plan *)plan)->is_limited ? at_least(x[0], x[1]) : x[0];
}

/* What the block's elements are divided or multiplied by. */
static void fork_factors(void *context, uint32_t amax, asim_candidates *factors)
{
    const block_plan *plan = (const block_plan *)context;
    asim_candidates largest, unlimited;
    only(&largest, amax);
    if (plan->chain.divides) {
        asim_fork_quotient(plan->forking, VECTOR_DIVIDER, &largest, &plan->full_scale, &unlimited);
        asim_fork_floats(plan->forking, capping, NULL, 0, &unlimited, &plan->caps, factors);
    } else {
        asim_fork_floats(plan->forking, inverting, plan, ASKS(DIVIDER), &largest, NULL, &unlimited);
        asim_fork_floats(plan->forking, raising, plan, 0, &unlimited, &plan->min_scale, factors);
    }
}

static uint64_t writing(const asim_profile *profile, const void *nothing, const uint64_t *scale_and_amax)
{
    (void)nothing;
    bool keeps_payload = profile->chip.readings.scale_nan_code == ASIM_SCALE_NAN_CODE_PAYLOAD; /* not made quiet */
    return scale_and_amax[keeps_payload && scale_and_amax[1] > INFINITE_MAGNITUDE];
}

static void fork_scales(const block_plan *plan, uint32_t amax, const asim_candidates *factors, asim_candidates *codes)
{
    asim_candidates largest, product;
    if (!plan->chain.divides) {
        asim_number scale =
            rounded_product(&asim_float32, float32_value(amax), float32_value(own_code(&plan->per_full_scale)));
        factors = only_number(&product, at_most(scale, float32_value(own_code(&plan->caps))));
    }
    asim_fork(plan->forking, writing, NULL, ASKS(SCALE_NAN_CODE), factors, only(&largest, amax), NULL, codes);
}

/* ---- The same for a tile. Tame and ordinary maxima take the host's floats, and positive codes are in order. ---- */

static uint32_t least_of(uint32_t a, uint32_t b) { return a < b ? a : b; }

INLINED uint32_t quick_factor(const block_plan *plan, int32_t divider, uint32_t amax, uint32_t nearest, uint32_t cap)
{
    uint32_t full_scale = (uint32_t)own_code(&plan->full_scale);
    if (plan->chain.divides) return least_of(as_divider_gives(divider, amax, full_scale, nearest), cap);
    uint32_t factor =
        asim_host_product(as_divider_gives(divider, (uint32_t)own_code(&plan->one), amax, nearest), full_scale);
    return plan->is_limited && factor < own_code(&plan->min_scale) ? (uint32_t)own_code(&plan->min_scale) : factor;
}

static void scale_quickly(block_plan *plan, asim_tile *tile, int64_t block, int64_t at, uint32_t nearest)
{
    uint32_t amax = tile->amax[block], cap = (uint32_t)own_code(&plan->caps), scale;
    bool divides = plan->chain.divides;
    if (plan->forking->open & ASKS(DIVIDER)) {
        uint32_t low = quick_factor(plan, ASIM_DIVIDER_ULP_BELOW, amax, nearest, plan->least_cap);
        uint32_t high = quick_factor(plan, ASIM_DIVIDER_ULP_ABOVE, amax, nearest, plan->greatest_cap);
        tile->inner[block] = divides ? high : low;
        tile->outer[block] = divides ? low : high;
        plan->run->operand_questions |= ASKS(DIVIDER);
        write_element(&plan->scale, at, 0, divides && low != high ? ASKS(DIVIDER) : 0);
        return;
    }
    scale = quick_factor(plan, plan->forking->profile.chip.readings.divider, amax, nearest, cap);
    tile->inner[block] = tile->outer[block] = scale;
    if (!divides) scale = least_of(asim_host_product(amax, (uint32_t)own_code(&plan->per_full_scale)), cap);
    write_element(&plan->scale, at, scale, 0);
}

static void scale_tile(void *context, asim_tile *tile)
{
    block_plan *plan = (block_plan *)context;
    asim_candidates factors, codes;
    int64_t at = (tile->matrix * plan->down + tile->strip) * plan->across + tile->first;
    LINE_ALIGNED uint32_t nearest[CHUNK];
    bool divides = plan->chain.divides;
    if (divides && plan->has_tame_caps && !plan->scale.is_mask && are_ordinary(tile->amax, tile->count)) {
        uint32_t cap = (uint32_t)own_code(&plan->caps); /* the usual case, in loops that vectorize */
        asim_divide_lanes(plan->run->kernel, plan->forking->profile.chip.readings.divider, padded_count(tile->count),
                          tile->amax, plan->constants, nearest);
        for (int64_t block = 0; block < tile->count; block++) tile->inner[block] = least_of(nearest[block], cap);
        memcpy(output_at(plan->scale.buffer, at, 4), tile->inner, (size_t)tile->count * 4);
        return;
    }
    asim_divide_lanes(plan->run->kernel, ASIM_DIVIDER_NEAREST, padded_count(tile->count),
                      divides ? tile->amax : plan->constants, divides ? plan->constants : tile->amax, nearest);
    for (int64_t block = 0, last = -1; block < tile->count; block++, at++) {
        uint32_t amax = tile->amax[block];
        if (plan->has_tame_caps && amax && amax < INFINITE_MAGNITUDE && is_tame(amax, TAME_TWO)) {
            scale_quickly(plan, tile, block, at, nearest[block]);
            continue;
        }
        if (last != amax) { /* blocks of zeros come in runs */
            fork_factors(plan, amax, &factors);
            fork_scales(plan, amax, &factors, &codes);
            last = amax;
        }
        asim_corners_of(plan->run, &factors, false, tile->inner + block, tile->outer + block);
        write_element(&plan->scale, at, own_code(&codes),
                      asim_output_questions(plan->forking, &codes, &asim_float32, ASKS(SCALE_NAN_CODE)));
    }
}

static asim_status run_blocks(int32_t kernel, const asim_profile *profile, const asim_block_quant_config *config,
                              int64_t batch, int64_t m, int64_t n, const void *x, void *y, void *scale, bool is_mask,
                              uint64_t *questions)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(check_blocks(profile, config));
    int64_t count = size_product(batch, size_product(m, n));
    asim_tiling tiling = {batch, m, n, config->block_rows, config->block_cols};
    RETURN_IF_FAILED(check_buffer(x, count, wide_float_bytes(config->source)));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    RETURN_IF_FAILED(check_buffer(scale, groups_in(&tiling), 4));
    if (tiling.rows == 1 && n % tiling.cols == 0) { /* the blocks follow one another, as in one long row */
        tiling.n = count;
        tiling.batch = tiling.m = 1;
    }
    asim_chain chain = chain_of(profile, config);
    asim_chain_run run;
    block_plan plan;
    asim_start_chain(&run, kernel, profile, &chain, y, is_mask);
    plan_blocks(&run.forking, config, &plan);
    plan.run = &run;
    plan.scale = output_to(scale, is_mask, 4);
    plan.down = ceil_divide(tiling.m, tiling.rows);
    plan.across = ceil_divide(tiling.n, tiling.cols);
    plan.has_tame_caps =
        HAS_HOST_FLOATS && is_tame(config->min_scale, TAME_TWO) && config->min_scale < INFINITE_MAGNITUDE;
    plan.least_cap = plan.greatest_cap = (uint32_t)own_code(&plan.caps);
    for (int i = 1; i < plan.caps.count; i++) {
        plan.least_cap = least_of(plan.least_cap, (uint32_t)plan.caps.each[i].code);
        plan.greatest_cap = (uint32_t)max_of(plan.greatest_cap, (int64_t)plan.caps.each[i].code);
    }
    for (int i = 0; i < CHUNK; i++)
        plan.constants[i] = (uint32_t)own_code(chain.divides ? &plan.full_scale : &plan.one);
    asim_run_blocks(&run, &tiling, plan.source, x, scale_tile, fork_factors, &plan);
    reported(questions, 1, plan.scale.questions);
    return reported(questions, 0, asim_end_chain(&run));
}

asim_status asim_divide(const asim_chip *chip, uint32_t numerator, uint32_t divisor, uint32_t *quotient)
{
    RETURN_IF_FAILED(asim_check_chip(chip));
    if (!quotient) return ASIM_NULL_POINTER;
    asim_number result = asim_device_quotient(chip, float32_value(numerator), float32_value(divisor));
    *quotient = (uint32_t)asim_nearest_code(&asim_float32, result);
    return ASIM_OK;
}

asim_status asim_block_quant_one(const asim_chip *chip, const asim_block_quant_config *config, uint32_t amax,
                                 uint32_t x, uint32_t *y, uint32_t *scale)
{
    asim_profile profile;
    asim_forking forking;
    asim_candidates factors, codes;
    block_plan plan;
    RETURN_IF_FAILED(check_blocks(profile_of(chip, &profile), config));
    if (!y || !scale) return ASIM_NULL_POINTER;
    start_forking(&forking, &profile, false);
    plan_blocks(&forking, config, &plan);
    amax = float32_code(plan.source, amax) & INT32_MAX;
    fork_factors(&plan, amax, &factors);
    fork_scales(&plan, amax, &factors, &codes);
    *y = asim_chain_code(&profile, &plan.chain, float32_code(plan.source, x), 0, 0, (uint32_t)own_code(&factors), 0);
    *scale = (uint32_t)own_code(&codes);
    return ASIM_OK;
}

asim_status asim_dynamic_block_quant_on(int32_t kernel, const asim_chip *chip, const asim_block_quant_config *config,
                                        int64_t batch, int64_t m, int64_t n, const void *x, void *y, void *scale)
{
    asim_profile profile;
    return run_blocks(kernel, profile_of(chip, &profile), config, batch, m, n, x, y, scale, false, NULL);
}

asim_status asim_dynamic_block_quant(const asim_chip *chip, const asim_block_quant_config *config, int64_t batch,
                                     int64_t m, int64_t n, const void *x, void *y, void *scale)
{
    return asim_dynamic_block_quant_on(ASIM_KERNEL_PORTABLE, chip, config, batch, m, n, x, y, scale);
}

asim_status asim_dynamic_block_quant_settled(int32_t kernel, const asim_profile *profile,
                                             const asim_block_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                             const void *x, void *y, void *scale, uint64_t *questions)
{
    return run_blocks(kernel, profile, config, batch, m, n, x, y, scale, true, questions);
}
