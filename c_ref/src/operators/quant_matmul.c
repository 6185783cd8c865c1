/* QuantBatchMatmulV3: how each path makes y of the Cube's sums. */
#include "../kernels/doubts.h"
#include "../kernels/elementwise.h"
#include "../kernels/host_floats.h"
#include "../kernels/narrowing.h"
#include "../units/vector_output.h"
#include "layer_sizes.h"
#include "quant_matmul_route.h"
#include "tiled_product.h"

typedef struct {
    const asim_profile *profile;
    asim_quant_matmul_config config;
    const asim_format *sum_format, *scale_format;
    const asim_format *late_bias; /* NULL unless the vector unit adds the bias */
    asim_alu vector, scalar;
    const asim_vector_kernels *kernels; /* NULL for the general code */
    asim_encoding encoding;
    asim_fixpipe_plan fixpipe;
    const void *scale, *bias, *pertoken_scale;
    void *y;
} matmul_plan;

static bool ends_in_fixpipe(int32_t path) { return path != ASIM_PATH_VECTOR && path != ASIM_PATH_BLOCK; }

static asim_status plan_matmul(const asim_profile *profile, const asim_quant_matmul_config *config, matmul_plan *plan)
{
    RETURN_IF_FAILED(asim_check_quant_matmul(profile, config));
    const asim_later *later = &profile->later;
    int32_t path = config->path, sum = has_integer_operands(config) ? ASIM_INT32 : ASIM_FLOAT32;
    bool is_late = path == ASIM_PATH_VECTOR && config->has_bias && config->bias_dtype != ASIM_INT32;
    plan->profile = profile;
    plan->config = *config;
    plan->kernels = NULL;
    plan->sum_format = asim_format_of(sum);
    plan->scale_format = asim_format_of(config->scale_dtype);
    plan->late_bias = is_late ? asim_format_of(config->bias_dtype) : NULL;
    plan->vector = float32_alu(is_a2(profile) && vector_flushes(profile),
                               !is_a2(profile) && later->matmul_multiply_add == ASIM_MATMUL_MULTIPLY_ADD_FUSED);
    plan->scalar = float32_alu(later->scalar_subnormals == ASIM_SCALAR_SUBNORMALS_FLUSHED, false);
    plan->encoding =
        float_output(profile, config->target, later->matmul_cast_overflow == ASIM_MATMUL_CAST_OVERFLOW_SATURATES);
    asim_fixpipe_config mode = {sum, config->target, path != ASIM_PATH_RAW && path != ASIM_PATH_MX, ASIM_RINT, 0, 0};
    return ends_in_fixpipe(path) ? asim_plan_fixpipe(&profile->chip, &mode, &plan->fixpipe) : ASIM_OK;
}

/* Where an element of a tile is in y. */
static void *y_at(const matmul_plan *plan, const asim_tile *tile, int64_t i, int64_t j)
{
    int64_t at = (tile->region.row + i) * tile->product->b.lines + tile->region.column + j;
    return output_at(plan->y, at, bytes_of(plan->encoding.format));
}

/* ---- Through the Fixpipe ---- */

static uint64_t word_of(const matmul_plan *plan, uint64_t scale, uint64_t pertoken_scale)
{
    int32_t path = plan->config.path;
    if (path == ASIM_PATH_CUT) return (plan->config.scale_dtype == ASIM_BFLOAT16 ? scale << 16 : scale) & WORD_SCALE_MASK;
    if (path != ASIM_PATH_MERGED) return scale;
    asim_number product = asim_multiply(plan->scalar, float32_value(scale), float32_value(pertoken_scale));
    return asim_nearest_code(&asim_float32, product) & WORD_SCALE_MASK;
}

static asim_status finish_in_fixpipe(const void *context, const asim_tile *tile)
{
    const matmul_plan *plan = (const matmul_plan *)context;
    asim_region at = tile->region;
    bool is_scaled = plan->fixpipe.config.scaled, has_words = is_scaled && plan->config.per_channel;
    uint64_t word = is_scaled ? word_of(plan, load_code(plan->scale, 0, bytes_of(plan->scale_format)),
                                        optional_code(plan->pertoken_scale, 0, 4))
                              : 0;
    const void *words = has_words ? input_at(plan->scale, at.column, 8) : &word;
    RETURN_IF_FAILED(asim_sum_tile(tile));
    for (int64_t i = 0; i < at.rows; i++)
        asim_fixpipe_run(tile->product->kernel, &plan->fixpipe, at.columns, tile->sums + i * at.columns, words,
                         has_words, y_at(plan, tile, i, 0));
    return ASIM_OK;
}

/* ---- On the vector unit ---- */

static asim_lane_operand each_of(const uint32_t *codes)
{
    asim_lane_operand operand = {codes, 0, false};
    return operand;
}

static asim_lane_operand all_of(uint32_t code)
{
    asim_lane_operand operand = {NULL, code, false};
    return operand;
}

static asim_number value_at(asim_lane_operand operand, int64_t i)
{
    const asim_format *format = asim_format_of(operand.are_int32 ? ASIM_INT32 : ASIM_FLOAT32);
    return as_float32(format, operand.each ? operand.each[i] : operand.all);
}

/* a * b + c, into `results`. With -0 for c, that is the product alone. */
static asim_lane_operand multiply_add(const matmul_plan *plan, int64_t count, asim_lane_operand a, asim_lane_operand b,
                                      asim_lane_operand c, uint32_t *results)
{
    asim_alu alu = plan->vector;
    alu.fuses &= c.each != NULL; /* fusing in a -0 would only cost time */
    if (plan->kernels) plan->kernels->multiply_add(alu, count, a, b, c, results);
    for (int64_t i = 0; !plan->kernels && i < count; i++) {
        asim_number result = asim_multiply_add(alu, value_at(a, i), value_at(b, i), value_at(c, i));
        results[i] = (uint32_t)asim_nearest_code(&asim_float32, result);
    }
    return each_of(results);
}

/* Up to a chunk of one row's sums, scaled. The other arguments are float32 codes. */
static void scale_sums(const matmul_plan *plan, int64_t count, const uint32_t *sums, const uint32_t *scales,
                       const uint32_t *biases, uint32_t token, uint32_t *results)
{
    const asim_quant_matmul_config *config = &plan->config;
    /* A2/A3's routine copies a float32 by adding +0, which turns -0 into +0. */
    bool copies = is_a2(plan->profile);
    asim_lane_operand x = {sums, 0, has_integer_operands(config)}, factor = each_of(scales);
    asim_lane_operand nothing = all_of(SIGN_BIT), copied = copies ? all_of(0) : nothing;
    asim_lane_operand one = all_of((uint32_t)power_of_two(0));
    if (config->scale_order == ASIM_SCALE_ORDER_SCALES_FIRST) {
        factor = multiply_add(plan, count, all_of(token), factor, nothing, results);
    } else if (config->has_pertoken_scale) {
        x = multiply_add(plan, count, x, factor, copied, results);
        factor = all_of(token);
    } else if (copies && (config->scale_dtype != ASIM_BFLOAT16 || !config->per_channel)) {
        factor = multiply_add(plan, count, factor, one, copied, results);
    }
    if (plan->late_bias && copies && !config->has_pertoken_scale) {
        x = multiply_add(plan, count, x, factor, copied, results);
        factor = one;
    }
    multiply_add(plan, count, x, factor, plan->late_bias ? each_of(biases) : nothing, results);
}

/* From the first `count` float32 codes of a chunk. */
static void narrow(const matmul_plan *plan, int32_t kernel, int64_t count, uint32_t chunk[CHUNK], void *y)
{
    asim_narrowing narrowing = asim_narrowing_for(kernel, &plan->profile->chip.readings, &plan->encoding);
    uint8_t doubts[CHUNK];
    memset(chunk + count, 0, (size_t)(padded_count(count) - count) * 4);
    asim_narrow(&narrowing, count, chunk, y);
    if (narrowing.unknown_from != KNOWS_ALL &&
        asim_find_rare(kernel, count, chunk, narrowing.unknown_from, INT32_MAX, doubts))
        FOR_EACH_RARE_LANE(i, count, doubts)
            store_code(y, i, narrowing.bytes, asim_encode(&plan->encoding, float32_value(chunk[i])));
}

static uint32_t widened_at(const asim_format *format, const void *codes, int64_t index)
{
    return format ? widened(format->dtype, lane_of(codes, index, bytes_of(format))) : 0;
}

static asim_status finish_on_vector_unit(const void *context, const asim_tile *tile)
{
    const matmul_plan *plan = (const matmul_plan *)context;
    asim_region at = tile->region;
    LINE_ALIGNED uint32_t scales[CHUNK], biases[CHUNK], results[CHUNK];
    RETURN_IF_FAILED(asim_sum_tile(tile));
    for (int64_t first = 0; first < at.columns; first += CHUNK) {
        int64_t count = min_of(CHUNK, at.columns - first);
        for (int64_t j = 0, column = at.column + first; j < count; j++, column++) {
            scales[j] = widened_at(plan->scale_format, plan->scale, plan->config.per_channel * column);
            biases[j] = widened_at(plan->late_bias, plan->bias, column);
        }
        for (int64_t i = 0; i < at.rows; i++) {
            uint32_t token = (uint32_t)optional_code(plan->pertoken_scale, plan->config.per_token * (at.row + i), 4);
            scale_sums(plan, count, tile->sums + i * at.columns + first, scales, biases, token, results);
            narrow(plan, tile->product->kernel, count, results, y_at(plan, tile, i, first));
        }
    }
    return ASIM_OK;
}

/* ---- Block by block ---- */

/* The scale of an operand's `line`, in the group of k numbered `group`. `shared` lines have the same one. */
static asim_number block_scale(const void *scales, const asim_factor *factor, int64_t shared, int64_t k, int64_t line,
                               int64_t group)
{
    int64_t at = factor->is_along_k ? line / shared * ceil_divide(k, SCALED_BLOCK) + group
                                    : group * ceil_divide(factor->lines, shared) + line / shared;
    return load_number(&asim_float32, scales, at);
}

/* Adds each sum times its weight to its total. The first group's term is stored instead, so that a -0 survives. */
static void add_group(const matmul_plan *plan, const asim_tile *tile, int64_t group, uint32_t *totals)
{
    const asim_tiled_product *product = tile->product;
    asim_region at = tile->region;
    asim_alu unit = plan->config.group_m == 1 ? plan->vector : plan->scalar;
    for (int64_t i = 0; i < at.rows; i++) {
        asim_number t = block_scale(plan->pertoken_scale, &product->a, plan->config.group_m, product->k, at.row + i, group);
        for (int64_t j = 0, count; j < at.columns; j += count) {
            asim_number s = block_scale(plan->scale, &product->b, SCALED_BLOCK, product->k, at.column + j, group);
            count = min_of(SCALED_BLOCK - (at.column + j) % SCALED_BLOCK, at.columns - j);
            uint32_t weight = (uint32_t)asim_nearest_code(&asim_float32, asim_multiply(unit, t, s));
            uint32_t *total = totals + i * at.columns + j;
            multiply_add(plan, count, each_of(tile->sums + i * at.columns + j), all_of(weight),
                         group ? each_of(total) : all_of(SIGN_BIT), total);
        }
    }
}

static asim_status finish_by_blocks(const void *context, const asim_tile *tile)
{
    const matmul_plan *plan = (const matmul_plan *)context;
    asim_region at = tile->region;
    uint32_t *totals = tile->spare;
    for (int64_t first = 0, k = tile->product->k; first < k; first += SCALED_BLOCK) {
        RETURN_IF_FAILED(asim_sum_stretch(tile, first, min_of(first + SCALED_BLOCK, k), NULL, tile->sums));
        add_group(plan, tile, first / SCALED_BLOCK, totals);
    }
    for (int64_t i = 0; i < at.rows; i++)
        for (int64_t first = 0; first < at.columns; first += CHUNK) {
            LINE_ALIGNED uint32_t chunk[CHUNK];
            int64_t count = min_of(CHUNK, at.columns - first);
            memcpy(chunk, totals + i * at.columns + first, (size_t)count * 4);
            narrow(plan, tile->product->kernel, count, chunk, y_at(plan, tile, i, first));
        }
    return ASIM_OK;
}

/* ---- The entry points ---- */

asim_status asim_quant_matmul_one(const asim_profile *profile, const asim_quant_matmul_config *config, uint32_t acc,
                                  uint64_t scale, uint32_t bias, uint32_t pertoken_scale, uint32_t *y)
{
    matmul_plan plan;
    RETURN_IF_FAILED(plan_matmul(profile, config, &plan));
    if (config->path == ASIM_PATH_BLOCK) return ASIM_BAD_MODE;
    if (!y) return ASIM_NULL_POINTER;
    if (ends_in_fixpipe(config->path)) {
        *y = asim_fixpipe_code(&plan.fixpipe, acc, word_of(&plan, scale, pertoken_scale));
        return ASIM_OK;
    }
    uint32_t factor = (uint32_t)asim_nearest_code(&asim_float32, asim_decode(plan.scale_format, scale)), result;
    if (plan.late_bias) bias = (uint32_t)asim_nearest_code(&asim_float32, asim_decode(plan.late_bias, bias));
    scale_sums(&plan, 1, &acc, &factor, &bias, pertoken_scale, &result);
    *y = (uint32_t)asim_encode(&plan.encoding, float32_value(result));
    return ASIM_OK;
}

static asim_adder adder_of(const asim_profile *profile, const asim_quant_matmul_config *config)
{
    if (config->path == ASIM_PATH_MX) return asim_mx_adder_for(profile, config->x1_dtype, config->x2_dtype);
    asim_adder adder = asim_adder_for(profile, config->x1_dtype, config->x2_dtype, 0);
    if (config->x1_dtype == ASIM_INT4) adder.design.block = 32; /* it is summed as int8 */
    return adder;
}

asim_status asim_quant_batch_matmul(int32_t kernel, const asim_profile *profile, const asim_quant_matmul_config *config,
                                    int64_t m, int64_t k, int64_t n, int64_t first, int64_t count, const void *x1,
                                    int64_t x1_pitch, const void *x2, int64_t x2_pitch, const void *scale,
                                    const void *bias, const void *pertoken_scale, void *y)
{
    matmul_plan plan;
    RETURN_IF_FAILED(plan_matmul(profile, config, &plan));
    int32_t path = config->path;
    bool is_mx = path == ASIM_PATH_MX;
    bool may_split = is_mx || (!has_integer_operands(config) && !config->per_channel && !config->per_token);
    asim_tiled_product product = {kernel, adder_of(profile, config),
                                  {x1, is_mx ? pertoken_scale : NULL, m, x1_pitch, config->transpose_x1 == 0},
                                  {x2, is_mx ? scale : NULL, n, x2_pitch, config->transpose_x2 == 1},
                                  k, plan.late_bias ? NULL : bias, may_split};
    if (k < 1) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(asim_check_tiled_product(&product, first, count));
    if (path != ASIM_PATH_RAW)
        RETURN_IF_FAILED(check_buffer(scale, x2_scale_count(config, k, n), bytes_of(plan.scale_format)));
    RETURN_IF_FAILED(check_optional(config->has_bias, bias, n, plan.late_bias ? bytes_of(plan.late_bias) : 4));
    RETURN_IF_FAILED(
        check_optional(config->has_pertoken_scale, pertoken_scale, x1_scale_count(config, m, k), is_mx ? 1 : 4));
    RETURN_IF_FAILED(check_buffer(y, size_product(m, n), bytes_of(plan.encoding.format)));

    plan.kernels = asim_vector_kernels_for(kernel);
    plan.scale = scale;
    plan.bias = bias;
    plan.pertoken_scale = pertoken_scale;
    plan.y = y;
    asim_tile_step *finish = ends_in_fixpipe(path)     ? finish_in_fixpipe
                             : path == ASIM_PATH_BLOCK ? finish_by_blocks
                                                       : finish_on_vector_unit;
    host_float_state callers = borrow_host_floats();
    asim_status status = asim_for_each_tile(&product, first, count, finish, &plan);
    return_host_floats(callers);
    return status;
}
