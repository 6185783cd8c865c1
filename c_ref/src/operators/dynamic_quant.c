/* DynamicQuant and DynamicQuantV2. */
#include "../kernels/extremes.h"
#include "layer_sizes.h"

enum { LEAST_DST_TYPE_MAX = 0x358637BD /* 1e-6 */, LEAST_A2_SCALE = 0x2B8CBCCC /* 1e-12 */, HIFLOAT8_MAX = 32768 };

/* A2/A3 picks a kernel by the length of a row. */
enum { SHORT_ROWS, MIDDLE_ROWS, LONG_ROWS };
enum { LONG_SLICE = 10240, OVERLOOKED_FROM = 16448, OVERLOOKED_COLUMNS = 64 };

typedef struct {
    asim_chain_run run;
    const asim_format *source;
    int32_t mode;
    bool is_symmetric;
    int64_t m, n;
    const void *x, *smooth_scales;
    asim_candidates one, full_scale, top, per_top; /* `top` is the full scale if symmetric, and else the range */
    uint64_t kernel_question;                      /* quantizer_buffer, if it decides A2/A3's kernel */
    asim_output scale, offset;
    /* The group: `size` elements from `start`. Or a tile of columns, with the extremes of each. */
    int64_t start, size;
    bool has_wild_operand;
    LINE_ALIGNED int32_t lows[CHUNK], highs[CHUNK];
} quant_plan;

typedef struct {
    asim_number high, low; /* the first is of the magnitudes, when symmetric */
} extremes;

static int row_kernel_for(const quant_plan *plan, int buffer)
{
    /* By quantizer_buffer, then without and with smooth scales. */
    static const struct {
        int64_t any_short, aligned_short, middle;
    } limits[2][2] = {{{15024, 16320, 17744}, {10272, 12736, 11488}}, {{15040, 16320, 17776}, {10288, 12800, 11504}}};
    int64_t n = plan->n;
    int smooths = plan->smooth_scales != NULL;
    if (n <= limits[buffer][smooths].any_short) return SHORT_ROWS;
    if (plan->is_symmetric && n % 8 == 0 && n <= limits[buffer][smooths].aligned_short) return SHORT_ROWS;
    return n <= limits[buffer][smooths].middle ? MIDDLE_ROWS : LONG_ROWS;
}

static int row_kernel_of(const asim_profile *profile, const quant_plan *plan)
{
    return is_a2(profile) ? row_kernel_for(plan, profile->later.quantizer_buffer) : (int)SHORT_ROWS;
}

static asim_status check_quant(const asim_profile *profile, const asim_dynamic_quant_config *config)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    uint64_t targets = DTYPE(INT8) | DTYPE(INT4) | on_arch35(profile, BYTE_FLOATS);
    int32_t last_mode = is_a2(profile) ? ASIM_QUANT_MODE_PERTOKEN : ASIM_QUANT_MODE_PERTENSOR;
    asim_number limit = float32_value(config->dst_type_max);
    if (!is_among(config->source, HALF_FLOATS) || !is_among(config->target, targets)) return ASIM_BAD_DTYPE;
    if (!in_range(config->quant_mode, 0, last_mode) || !is_flag(config->has_smooth_scales)) return ASIM_BAD_MODE;
    if (is_nan(limit) || is_below_zero(limit) || asim_is_less(whole_number(HIFLOAT8_MAX), limit)) return ASIM_BAD_VALUE;
    return ASIM_OK;
}

static void plan_constants(quant_plan *plan, asim_number dst_type_max)
{
    const asim_format *target = plan->run.chain.target;
    bool is_hifloat8 = target->dtype == ASIM_HIFLOAT8;
    bool is_given = is_hifloat8 && !asim_is_less(dst_type_max, float32_value(LEAST_DST_TYPE_MAX));
    asim_number one = whole_number(1), full_scale = is_given ? dst_type_max : asim_decode(target, target->max_code);
    asim_number range = is_float_format(target) ? rounded_sum(&asim_float32, full_scale, full_scale)
                                                : whole_number(greatest_integer(target) - least_integer(target));
    asim_number top = plan->is_symmetric ? full_scale : range;
    only_number(&plan->one, one);
    only_number(&plan->full_scale, full_scale);
    only_number(&plan->top, top);
    if (is_hifloat8) asim_fork_quotient(&plan->run.forking, SCALAR_DIVIDER, &plan->one, &plan->top, &plan->per_top);
    else only_number(&plan->per_top, rounded_quotient(&asim_float32, one, top));
    bool buffer_decides = is_a2(&plan->run.forking.profile) && row_kernel_for(plan, 0) != row_kernel_for(plan, 1);
    plan->kernel_question = buffer_decides ? ASKS(QUANTIZER_BUFFER) : 0;
}

/* x, and its smooth scales. */
static void load_elements(quant_plan *plan, int64_t at, int64_t count)
{
    asim_chain_run *run = &plan->run;
    bool by_row = plan->mode == ASIM_QUANT_MODE_PERCHANNEL;
    asim_load(run->kernel, &run->x, plan->source, input_at(plan->x, at, 2), count);
    if (!plan->smooth_scales) return;
    asim_load_along(run->kernel, &run->first, plan->source, plan->smooth_scales, by_row ? plan->m : plan->n,
                    by_row ? plan->n : 1, at, count);
    plan->has_wild_operand |= may_be_wild(&run->x, tame_to(TAME_TWO)) || may_be_wild(&run->first, tame_to(TAME_TWO));
}

/* ---- A group's extremes ---- */

/* As the vector unit finds them: -0 is below +0, and any NaN gives NaN. */
static extremes extremes_from(const quant_plan *plan, int32_t low, int32_t high)
{
    uint32_t least = (uint32_t)ordered((uint32_t)low), greatest = (uint32_t)ordered((uint32_t)high);
    int32_t amax = greater(magnitude_of(least), magnitude_of(greatest));
    if (amax > INFINITE_MAGNITUDE) least = greatest = ALL_ONES_NAN;
    extremes found = {float32_value(plan->is_symmetric ? (uint32_t)amax : greatest), float32_value(least)};
    return found;
}

static void widen_by_members(const asim_profile *profile, quant_plan *plan, int64_t first, int64_t end, int32_t *low,
                             int32_t *high)
{
    for (int64_t at = first; at < end; at += CHUNK) {
        load_elements(plan, plan->start + at, min_of(end - at, CHUNK));
        asim_widen_extremes(&plan->run, profile, min_of(end - at, CHUNK), false, low, high);
    }
}

static extremes finite_start(void)
{
    extremes start = {negated(float32_value(asim_float32.max_code)), float32_value(asim_float32.max_code)};
    return start;
}

/* Plain comparisons join the slices, so a NaN erases the maximum before it and is then forgotten. */
static extremes extremes_of_long_row(const asim_profile *profile, quant_plan *plan)
{
    extremes found = finite_start();
    for (int64_t first = 0; first < plan->size; first += LONG_SLICE) {
        int32_t low = INT32_MAX, high = INT32_MIN;
        widen_by_members(profile, plan, first, min_of(first + LONG_SLICE, plan->size), &low, &high);
        extremes slice = extremes_from(plan, low, high);
        if (!asim_is_less(slice.high, found.high)) found.high = slice.high;
        if (asim_is_less(slice.low, found.low)) found.low = slice.low;
    }
    return found;
}

static bool may_overlook(const quant_plan *plan) { return plan->is_symmetric && plan->n >= OVERLOOKED_FROM; }

static extremes extremes_of(const asim_profile *profile, quant_plan *plan)
{
    int kernel = row_kernel_of(profile, plan);
    if (kernel == LONG_ROWS) return extremes_of_long_row(profile, plan);
    bool overlooks =
        kernel == MIDDLE_ROWS && may_overlook(plan) && profile->later.overlooked_group == ASIM_OVERLOOKED_GROUP_PRESENT;
    int64_t tail = overlooks ? plan->size - plan->size % OVERLOOKED_COLUMNS : 0;
    int32_t low = INT32_MAX, high = INT32_MIN;
    widen_by_members(profile, plan, 0, tail - OVERLOOKED_COLUMNS, &low, &high);
    widen_by_members(profile, plan, tail, plan->size, &low, &high);
    extremes found = extremes_from(plan, low, high);
    if (plan->mode == ASIM_QUANT_MODE_PERTENSOR) { /* its search starts from the far end of float32 */
        found.high = at_least(found.high, finite_start().high);
        found.low = at_most(found.low, finite_start().low);
    }
    return found;
}

static uint64_t finding(const asim_profile *profile, const void *plan, const uint64_t *wants_high)
{
    extremes found = extremes_of(profile, *(quant_plan *const *)plan);
    return asim_nearest_code(&asim_float32, *wants_high ? found.high : found.low);
}

static void fork_extremes(quant_plan *plan, asim_candidates *high, asim_candidates *low)
{
    asim_forking *forking = &plan->run.forking;
    asim_candidates which;
    plan->has_wild_operand = false;
    extremes found = extremes_of(&forking->profile, plan);
    only_number(high, found.high);
    only_number(low, found.low);
    if (!is_a2(&forking->profile)) return;
    bool is_middle = row_kernel_for(plan, 0) == MIDDLE_ROWS || row_kernel_for(plan, 1) == MIDDLE_ROWS;
    bool misses_some = is_middle && may_overlook(plan);
    uint64_t questions = plan->kernel_question | (misses_some ? ASKS(OVERLOOKED_GROUP) : 0);
    if (plan->smooth_scales && (plan->has_wild_operand || misses_some)) questions |= ASKS(VECTOR_SUBNORMALS);
    if (!(questions & forking->open)) return;
    asim_fork(forking, finding, &plan, questions, only(&which, true), NULL, NULL, high);
    if (!plan->is_symmetric) asim_fork(forking, finding, &plan, questions, only(&which, false), NULL, NULL, low);
}

/* ---- Its scale, and the run's factors and offsets ---- */

static void scale_on_arch35(quant_plan *plan, const asim_candidates *high, const asim_candidates *low)
{
    asim_chain_run *run = &plan->run;
    asim_candidates extent, quotient;
    if (!plan->is_symmetric) asim_fork_difference(&run->forking, high, low, &extent);
    asim_fork_product(&run->forking, false, plan->is_symmetric ? high : &extent, &plan->per_top, &run->factors);
    if (plan->is_symmetric) return;
    asim_fork_quotient(&run->forking, PRECISE_DIVIDER, high, &run->factors, &quotient);
    asim_fork_difference(&run->forking, &plan->full_scale, &quotient, &run->offsets);
}

static asim_number inverting(const asim_profile *profile, const void *context, const asim_number *amax)
{
    const quant_plan *plan = (const quant_plan *)context;
    asim_number top = float32_value(own_code(&plan->top));
    if (row_kernel_of(profile, plan) == LONG_ROWS) return asim_scalar_quotient(profile, top, *amax);
    return asim_device_quotient(&profile->chip, top, *amax);
}

static asim_number storing(const asim_profile *profile, const void *context, const asim_number *amax_and_multiplier)
{
    const quant_plan *plan = (const quant_plan *)context;
    if (row_kernel_of(profile, plan) != SHORT_ROWS || profile->later.short_scale != ASIM_SHORT_SCALE_PRODUCT)
        return asim_scalar_quotient(profile, whole_number(1), amax_and_multiplier[1]);
    return asim_multiply(float32_alu(vector_flushes(profile), false), amax_and_multiplier[0],
                         float32_value(own_code(&plan->per_top)));
}

static asim_number flooring(const asim_profile *profile, const void *nothing, const asim_number *step)
{
    (void)profile, (void)nothing;
    return asim_is_less(float32_value(LEAST_A2_SCALE), *step) ? *step : float32_value(LEAST_A2_SCALE);
}

static void scale_on_a2(quant_plan *plan, const asim_candidates *high, const asim_candidates *low,
                        asim_candidates *scales)
{
    asim_chain_run *run = &plan->run;
    asim_forking *forking = &run->forking;
    asim_candidates extent, quotient;
    if (plan->is_symmetric) {
        bool may_be_long = row_kernel_for(plan, 0) == LONG_ROWS,
             is_sure = high->count == 1 && is_tame(own_code(high), TAME_TWO);
        uint64_t on_multiplier = ASKS(DIVIDER) | (may_be_long ? ASKS(SCALAR_DIVIDER) : 0);
        uint64_t on_scale = ASKS(SHORT_SCALE) | ASKS(SCALAR_DIVIDER) | (is_sure ? 0 : ASKS(VECTOR_SUBNORMALS));
        asim_fork_floats(forking, inverting, plan, plan->kernel_question | on_multiplier, high, NULL, &run->factors);
        asim_fork_floats(forking, storing, plan, plan->kernel_question | on_scale, high, &run->factors, scales);
        return;
    }
    asim_fork_quotient(forking, SCALAR_DIVIDER, asim_fork_difference(forking, high, low, &extent), &plan->top,
                       &quotient);
    asim_fork_floats(forking, flooring, NULL, 0, &quotient, NULL, scales);
    asim_fork_quotient(forking, SCALAR_DIVIDER, high, scales, &quotient);
    asim_fork_difference(forking, &plan->full_scale, &quotient, &run->offsets);
    asim_fork_quotient(forking, SCALAR_DIVIDER, &plan->one, scales, &run->factors);
}

static void write_float32(quant_plan *plan, asim_output *output, int64_t at, const asim_candidates *values)
{
    asim_forking *forking = &plan->run.forking;
    asim_chain to_float32 = asim_chain_to(&forking->profile, ASIM_FLOAT32);
    asim_candidates codes;
    asim_fork_conversion(forking, &to_float32, values, &codes);
    write_element(output, at, own_code(&codes),
                  asim_output_questions(forking, &codes, &asim_float32, ASKS(VECTOR_NAN_CODE)));
}

/* Gives an operand's candidates to one lane, or to a multiple of 32 from the first. */
static void spread(asim_chain_run *run, bool is_offset, int64_t lane, int64_t lanes)
{
    asim_operand *operand = is_offset ? &run->offset : &run->factor;
    uint32_t inner, outer;
    asim_corners_of(run, is_offset ? &run->offsets : &run->factors, is_offset, &inner, &outer);
    if (!lane) forget_bounds(operand);
    widen_bounds(operand, inner);
    asim_repeat(run->kernel, 1, lanes, &inner, operand->codes + lane);
    if (run->y.is_mask) asim_repeat(run->kernel, 1, lanes, &outer, operand->outer + lane);
}

static void finish_group(quant_plan *plan, const asim_candidates *scales, int64_t group, int64_t lane, int64_t lanes)
{
    write_float32(plan, &plan->scale, group, scales);
    spread(&plan->run, false, lane, lanes);
    if (plan->is_symmetric) return;
    write_float32(plan, &plan->offset, group, &plan->run.offsets);
    spread(&plan->run, true, lane, lanes);
}

/* ---- Its elements ---- */

/* The run still holds the group's candidates. */
static void recall_nothing(void *plan, int64_t lane) { (void)plan, (void)lane; }

static void quantize_run(quant_plan *plan, int64_t group)
{
    asim_candidates high, low, scales;
    bool on_a2 = is_a2(&plan->run.forking.profile);
    plan->start = group * plan->size;
    fork_extremes(plan, &high, &low);
    if (on_a2) scale_on_a2(plan, &high, &low, &scales);
    else scale_on_arch35(plan, &high, &low);
    finish_group(plan, on_a2 ? &scales : &plan->run.factors, group, 0, padded_count(min_of(plan->size, CHUNK)));
    for (int64_t at = 0; at < plan->size; at += CHUNK) {
        load_elements(plan, plan->start + at, min_of(plan->size - at, CHUNK));
        asim_run_chain(&plan->run, plan->start + at, min_of(plan->size - at, CHUNK));
    }
}

static void recall_column(void *context, int64_t lane)
{
    quant_plan *plan = (quant_plan *)context;
    asim_candidates high, low;
    extremes found = extremes_from(plan, plan->lows[lane], plan->highs[lane]);
    scale_on_arch35(plan, only_number(&high, found.high), only_number(&low, found.low));
}

static void quantize_columns(quant_plan *plan, int64_t matrix, int64_t first, int64_t count)
{
    int64_t start = matrix * plan->m * plan->n + first, end = start + plan->m * plan->n;
    for (int64_t lane = 0; lane < padded_count(count); lane++) {
        plan->lows[lane] = INT32_MAX;
        plan->highs[lane] = INT32_MIN;
    }
    for (int64_t at = start; at < end; at += plan->n) {
        load_elements(plan, at, count);
        asim_widen_extremes(&plan->run, &plan->run.forking.profile, count, true, plan->lows, plan->highs);
    }
    for (int64_t lane = 0; lane < count; lane++) {
        recall_column(plan, lane);
        finish_group(plan, &plan->run.factors, matrix * plan->n + first + lane, lane, 1);
    }
    for (int64_t at = start; at < end; at += plan->n) {
        load_elements(plan, at, count);
        asim_run_chain(&plan->run, at, count);
    }
}

static asim_status quantize_groups(int32_t kernel, const asim_profile *profile, const asim_dynamic_quant_config *config,
                                   bool is_symmetric, int64_t batch, int64_t m, int64_t n, const void *x,
                                   const void *smooth_scales, void *y, void *scale, void *offset, bool is_mask,
                                   uint64_t *questions)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(check_quant(profile, config));
    int64_t count = size_product(batch, size_product(m, n)), groups = quant_groups(config, batch, m, n);
    bool by_column = config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL;
    if (count < 1) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(check_buffer(x, count, 2));
    RETURN_IF_FAILED(check_optional(config->has_smooth_scales, smooth_scales, by_column ? m : n, 2));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    RETURN_IF_FAILED(check_buffer(scale, groups, 4));
    RETURN_IF_FAILED(check_optional(!is_symmetric, offset, groups, 4));

    asim_chain chain = asim_chain_to(profile, config->target);
    chain.has_first = config->has_smooth_scales;
    chain.divides = chain.may_wrap = !is_a2(profile);
    chain.has_offset = !is_symmetric;
    quant_plan plan;
    asim_start_chain(&plan.run, kernel, profile, &chain, y, is_mask);
    plan.run.recall = by_column ? recall_column : recall_nothing;
    plan.run.context = &plan;
    plan.source = asim_format_of(config->source);
    plan.mode = config->quant_mode;
    plan.is_symmetric = is_symmetric;
    plan.has_wild_operand = false;
    plan.m = m;
    plan.n = n;
    plan.size = count / groups;
    plan.x = x;
    plan.smooth_scales = smooth_scales;
    plan.scale = output_to(scale, is_mask, 4);
    plan.offset = output_to(offset, is_mask, 4);
    plan_constants(&plan, float32_value(config->dst_type_max));
    for (int64_t group = 0; !by_column && group < groups; group++) quantize_run(&plan, group);
    for (int64_t matrix = 0; by_column && matrix < batch; matrix++)
        for (int64_t first = 0; first < n; first += CHUNK)
            quantize_columns(&plan, matrix, first, min_of(n - first, CHUNK));
    reported(questions, 1, plan.scale.questions);
    if (!is_symmetric) reported(questions, 2, plan.offset.questions);
    return reported(questions, 0, asim_end_chain(&plan.run));
}

asim_status asim_dynamic_quant(int32_t kernel, const asim_profile *profile, const asim_dynamic_quant_config *config,
                               int64_t batch, int64_t m, int64_t n, const void *x, const void *smooth_scales, void *y,
                               void *scale)
{
    return quantize_groups(kernel, profile, config, true, batch, m, n, x, smooth_scales, y, scale, NULL, false, NULL);
}

asim_status asim_dynamic_quant_settled(int32_t kernel, const asim_profile *profile,
                                       const asim_dynamic_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                       const void *x, const void *smooth_scales, void *y, void *scale,
                                       uint64_t *questions)
{
    return quantize_groups(kernel, profile, config, true, batch, m, n, x, smooth_scales, y, scale, NULL, true,
                           questions);
}

asim_status asim_dynamic_quant_asymmetric(int32_t kernel, const asim_profile *profile,
                                          const asim_dynamic_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                          const void *x, const void *smooth_scales, void *y, void *scale, void *offset)
{
    return quantize_groups(kernel, profile, config, false, batch, m, n, x, smooth_scales, y, scale, offset, false,
                           NULL);
}

asim_status asim_dynamic_quant_asymmetric_settled(int32_t kernel, const asim_profile *profile,
                                                  const asim_dynamic_quant_config *config, int64_t batch, int64_t m,
                                                  int64_t n, const void *x, const void *smooth_scales, void *y,
                                                  void *scale, void *offset, uint64_t *questions)
{
    return quantize_groups(kernel, profile, config, false, batch, m, n, x, smooth_scales, y, scale, offset, true,
                           questions);
}
