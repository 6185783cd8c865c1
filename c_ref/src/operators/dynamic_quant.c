/* DynamicQuant and DynamicQuantV2. */
#include "../kernels/choice.h"
#include "../units/vector_output.h"
#include "layer_sizes.h"

enum { LEAST_DST_TYPE_MAX = 0x358637BD /* 1e-6 */, LEAST_A2_SCALE = 0x2B8CBCCC /* 1e-12 */, HIFLOAT8_MAX = 32768 };

/* A2/A3 picks a kernel by the length of a row. */
enum { SHORT_ROWS, MIDDLE_ROWS, LONG_ROWS };
enum { LONG_SLICE = 10240, OVERLOOKED_FROM = 16448, OVERLOOKED_COLUMNS = 64 };

typedef struct {
    const asim_profile *profile;
    const asim_format *source;
    int32_t mode;
    bool is_symmetric;
    int row_kernel;
    asim_alu alu;
    asim_encoding encoding;
    asim_number full_scale, range, per_full_scale, per_range; /* the last two are reciprocals */
    const void *x, *smooth_scales;
} quant_plan;

/* `size` elements, `stride` apart from the flat index `start`. Their smooth scales repeat after `period`. */
typedef struct {
    int64_t start, size, stride, period;
} quant_group;

typedef struct {
    asim_number high, low; /* of the magnitudes, when symmetric */
} extremes;

typedef struct {
    asim_number scale, offset;
    asim_number multiplier; /* on A2/A3 only */
} group_factors;

static int row_kernel_for(const quant_plan *plan, int64_t n)
{
    /* By quantizer_buffer, then without and with smooth scales. */
    static const struct {
        int64_t any_short, aligned_short, middle;
    } limits[2][2] = {{{15024, 16320, 17744}, {10272, 12736, 11488}}, {{15040, 16320, 17776}, {10288, 12800, 11504}}};
    int buffer = plan->profile->later.quantizer_buffer, smooths = plan->smooth_scales != NULL;
    if (n <= limits[buffer][smooths].any_short) return SHORT_ROWS;
    if (plan->is_symmetric && n % 8 == 0 && n <= limits[buffer][smooths].aligned_short) return SHORT_ROWS;
    return n <= limits[buffer][smooths].middle ? MIDDLE_ROWS : LONG_ROWS;
}

static asim_number scalar_reciprocal(const quant_plan *plan, asim_number x)
{
    return asim_scalar_quotient(plan->profile, whole_number(1), x);
}

static void plan_constants(quant_plan *plan, asim_number dst_type_max)
{
    const asim_format *target = plan->encoding.format;
    bool is_hifloat8 = target->dtype == ASIM_HIFLOAT8;
    bool is_given = is_hifloat8 && !asim_is_less(dst_type_max, float32_value(LEAST_DST_TYPE_MAX));
    asim_number full_scale = is_given ? dst_type_max : asim_decode(target, target->max_code);
    asim_number range = is_float_format(target) ? rounded_sum(&asim_float32, full_scale, full_scale)
                                                : whole_number(greatest_integer(target) - least_integer(target));
    plan->full_scale = full_scale;
    plan->range = range;
    plan->per_full_scale = is_hifloat8 ? scalar_reciprocal(plan, full_scale)
                                       : rounded_quotient(&asim_float32, whole_number(1), full_scale);
    plan->per_range =
        is_hifloat8 ? scalar_reciprocal(plan, range) : rounded_quotient(&asim_float32, whole_number(1), range);
}

static asim_status plan_quant(const asim_profile *profile, const asim_dynamic_quant_config *config, quant_plan *plan)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    uint64_t targets = DTYPE(INT8) | DTYPE(INT4) | on_arch35(profile, BYTE_FLOATS);
    int32_t last_mode = is_a2(profile) ? ASIM_QUANT_MODE_PERTOKEN : ASIM_QUANT_MODE_PERTENSOR;
    asim_number limit = float32_value(config->dst_type_max);
    if (!is_among(config->source, HALF_FLOATS) || !is_among(config->target, targets)) return ASIM_BAD_DTYPE;
    if (!in_range(config->quant_mode, 0, last_mode) || !is_flag(config->has_smooth_scales)) return ASIM_BAD_MODE;
    if (is_nan(limit) || is_below_zero(limit) || asim_is_less(whole_number(HIFLOAT8_MAX), limit)) return ASIM_BAD_VALUE;

    int32_t round_mode = asim_format_of(config->target)->nearest_mode;
    plan->profile = profile;
    plan->source = asim_format_of(config->source);
    plan->mode = config->quant_mode;
    plan->alu = quantizer_alu(profile);
    plan->encoding = quantized_output(profile, config->target, round_mode, !is_a2(profile));
    plan_constants(plan, limit);
    return ASIM_OK;
}

static quant_group group_at(int32_t mode, int64_t batch, int64_t m, int64_t n, int64_t index)
{
    quant_group row = {index * n, n, 1, n}, everything = {0, batch * m * n, 1, n};
    if (mode != ASIM_QUANT_MODE_PERCHANNEL) return mode == ASIM_QUANT_MODE_PERTOKEN ? row : everything;
    quant_group column = {index / n * m * n + index % n, m, n, m};
    return column;
}

static asim_number smoothed(const quant_plan *plan, quant_group group, int64_t i)
{
    asim_number x = load_number(plan->source, plan->x, group.start + i * group.stride);
    if (!plan->smooth_scales) return x;
    return asim_multiply(plan->alu, x, load_number(plan->source, plan->smooth_scales, i % group.period));
}

/* ---- A group's extremes ---- */

/* As Max and Min order numbers: -0 is below +0. */
static bool is_below(asim_number a, asim_number b) { return a.negative != b.negative ? a.negative : asim_is_less(a, b); }

/* As the vector unit does it: any NaN gives NaN. */
static extremes merged(extremes a, extremes b)
{
    if (is_nan(a.high) || is_nan(b.high)) return is_nan(a.high) ? a : b;
    if (is_below(a.high, b.high)) a.high = b.high;
    if (is_below(b.low, a.low)) a.low = b.low;
    return a;
}

/* Of the members from `first` up to `end`, which are at least one. */
static extremes extremes_among(const quant_plan *plan, quant_group group, int64_t first, int64_t end)
{
    extremes found = {signed_infinity(true), signed_infinity(false)};
    for (int64_t i = first; i < end; i++) {
        asim_number v = smoothed(plan, group, i);
        if (plan->is_symmetric) v.negative = false;
        extremes one = {v, v};
        found = merged(found, one);
    }
    return found;
}

static extremes finite_start(void)
{
    extremes start = {negated(float32_value(asim_float32.max_code)), float32_value(asim_float32.max_code)};
    return start;
}

/* Plain comparisons join the slices, so a NaN erases the maximum before it and is then forgotten. */
static extremes extremes_of_long_row(const quant_plan *plan, quant_group row)
{
    extremes found = finite_start();
    for (int64_t first = 0; first < row.size; first += LONG_SLICE) {
        extremes slice = extremes_among(plan, row, first, min_of(first + LONG_SLICE, row.size));
        if (!asim_is_less(slice.high, found.high)) found.high = slice.high;
        if (asim_is_less(slice.low, found.low)) found.low = slice.low;
    }
    return found;
}

static extremes extremes_of(const quant_plan *plan, quant_group group)
{
    if (plan->row_kernel == LONG_ROWS) return extremes_of_long_row(plan, group);
    if (plan->row_kernel == MIDDLE_ROWS && plan->is_symmetric && group.size >= OVERLOOKED_FROM &&
        plan->profile->later.overlooked_group == ASIM_OVERLOOKED_GROUP_PRESENT) {
        int64_t tail = group.size - group.size % OVERLOOKED_COLUMNS;
        extremes found = extremes_among(plan, group, 0, tail - OVERLOOKED_COLUMNS);
        return tail < group.size ? merged(found, extremes_among(plan, group, tail, group.size)) : found;
    }
    extremes found = extremes_among(plan, group, 0, group.size);
    return plan->mode == ASIM_QUANT_MODE_PERTENSOR ? merged(finite_start(), found) : found;
}

/* ---- Its factors, and its elements ---- */

static asim_number difference(asim_number a, asim_number b) { return rounded_sum(&asim_float32, a, negated(b)); }

static group_factors arch35_factors(const quant_plan *plan, extremes found)
{
    group_factors factors = {created_nan(), created_nan(), created_nan()};
    if (plan->is_symmetric) {
        factors.scale = asim_multiply(plan->alu, found.high, plan->per_full_scale);
    } else {
        factors.scale = asim_multiply(plan->alu, difference(found.high, found.low), plan->per_range);
        factors.offset =
            difference(plan->full_scale, asim_precise_quotient(&plan->profile->chip, found.high, factors.scale));
    }
    return factors;
}

static group_factors a2_factors(const quant_plan *plan, extremes found)
{
    const asim_profile *profile = plan->profile;
    group_factors factors = {created_nan(), created_nan(), created_nan()};
    if (plan->is_symmetric) {
        bool is_product = plan->row_kernel == SHORT_ROWS && profile->later.short_scale == ASIM_SHORT_SCALE_PRODUCT;
        factors.multiplier = plan->row_kernel == LONG_ROWS
                                 ? asim_scalar_quotient(profile, plan->full_scale, found.high)
                                 : asim_device_quotient(&profile->chip, plan->full_scale, found.high);
        factors.scale = is_product ? asim_multiply(plan->alu, found.high, plan->per_full_scale)
                                   : scalar_reciprocal(plan, factors.multiplier);
    } else {
        asim_number step = asim_scalar_quotient(profile, difference(found.high, found.low), plan->range);
        factors.scale = asim_is_less(float32_value(LEAST_A2_SCALE), step) ? step : float32_value(LEAST_A2_SCALE);
        factors.offset = difference(plan->full_scale, asim_scalar_quotient(profile, found.high, factors.scale));
        factors.multiplier = scalar_reciprocal(plan, factors.scale);
    }
    return factors;
}

static asim_number scaled_member(const quant_plan *plan, const group_factors *factors, asim_number v)
{
    if (is_a2(plan->profile))
        return plan->is_symmetric ? asim_multiply(plan->alu, v, factors->multiplier)
                                  : asim_multiply_add(plan->alu, v, factors->multiplier, factors->offset);
    asim_number quotient = asim_device_quotient(&plan->profile->chip, v, factors->scale);
    return plan->is_symmetric ? quotient : asim_add(plan->alu, quotient, factors->offset);
}

static group_factors quantize_group(const quant_plan *plan, quant_group group, void *y)
{
    extremes found = extremes_of(plan, group);
    group_factors factors = is_a2(plan->profile) ? a2_factors(plan, found) : arch35_factors(plan, found);
    for (int64_t i = 0; i < group.size; i++) {
        asim_number q = scaled_member(plan, &factors, smoothed(plan, group, i));
        store_code(y, group.start + i * group.stride, 1, asim_encode(&plan->encoding, q));
    }
    return factors;
}

static asim_status quantize_groups(int32_t kernel, const asim_profile *profile, const asim_dynamic_quant_config *config,
                                   bool is_symmetric, int64_t batch, int64_t m, int64_t n, const void *x,
                                   const void *smooth_scales, void *y, void *scale, void *offset)
{
    quant_plan plan;
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(plan_quant(profile, config, &plan));
    int64_t count = size_product(batch, size_product(m, n)), groups = quant_groups(config, batch, m, n);
    if (count < 1) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(check_buffer(x, count, 2));
    RETURN_IF_FAILED(
        check_optional(config->has_smooth_scales, smooth_scales, plan.mode == ASIM_QUANT_MODE_PERCHANNEL ? m : n, 2));
    RETURN_IF_FAILED(check_buffer(y, count, 1));
    RETURN_IF_FAILED(check_buffer(scale, groups, 4));
    RETURN_IF_FAILED(check_optional(!is_symmetric, offset, groups, 4));

    plan.is_symmetric = is_symmetric;
    plan.x = x;
    plan.smooth_scales = smooth_scales;
    plan.row_kernel = is_a2(profile) ? row_kernel_for(&plan, n) : (int)SHORT_ROWS;
    asim_encoding float32 = float_output(profile, ASIM_FLOAT32, false);
    for (int64_t i = 0; i < groups; i++) {
        group_factors factors = quantize_group(&plan, group_at(plan.mode, batch, m, n, i), y);
        store_code(scale, i, 4, asim_encode(&float32, factors.scale));
        if (offset) store_code(offset, i, 4, asim_encode(&float32, factors.offset));
    }
    return ASIM_OK;
}

asim_status asim_dynamic_quant(int32_t kernel, const asim_profile *profile, const asim_dynamic_quant_config *config,
                               int64_t batch, int64_t m, int64_t n, const void *x, const void *smooth_scales, void *y,
                               void *scale)
{
    return quantize_groups(kernel, profile, config, true, batch, m, n, x, smooth_scales, y, scale, NULL);
}

asim_status asim_dynamic_quant_asymmetric(int32_t kernel, const asim_profile *profile,
                                          const asim_dynamic_quant_config *config, int64_t batch, int64_t m, int64_t n,
                                          const void *x, const void *smooth_scales, void *y, void *scale, void *offset)
{
    return quantize_groups(kernel, profile, config, false, batch, m, n, x, smooth_scales, y, scale, offset);
}
