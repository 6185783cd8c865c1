#include "quant_matmul_route.h"

#include "layer_sizes.h"
#include "matrix_product.h"

enum { ABSENT = 1, PRESENT = 2 };

/* A row of the header's table, with sets of dtypes. */
typedef struct {
    int32_t path;
    uint64_t operands, scales, biases, targets;
    int pertoken_scale;
} path_row;

#define INTEGERS (DTYPE(INT8) | DTYPE(INT4))
#define FLOAT_SCALES (DTYPE(FLOAT32) | DTYPE(BFLOAT16))

static const path_row path_rows[] = {
    {ASIM_PATH_RAW, INTEGERS, FLOAT_SCALES | DTYPE(INT64), DTYPE(INT32), DTYPE(INT32), ABSENT},
    {ASIM_PATH_PACKED, INTEGERS, DTYPE(INT64), DTYPE(INT32), HALF_FLOATS | DTYPE(INT8), ABSENT},
    {ASIM_PATH_PACKED, BYTE_FLOATS, DTYPE(INT64), DTYPE(FLOAT32), WIDE_FLOATS, ABSENT},
    {ASIM_PATH_CUT, DTYPE(INT8), FLOAT_SCALES, DTYPE(INT32), DTYPE(BFLOAT16), ABSENT},
    {ASIM_PATH_MERGED, BYTE_FLOATS, DTYPE(FLOAT32), 0, WIDE_FLOATS, PRESENT},
    {ASIM_PATH_VECTOR, INTEGERS, FLOAT_SCALES, WIDE_FLOATS | DTYPE(INT32), HALF_FLOATS, ABSENT | PRESENT},
    {ASIM_PATH_VECTOR, BYTE_FLOATS, DTYPE(FLOAT32), DTYPE(FLOAT32), WIDE_FLOATS, PRESENT},
    {ASIM_PATH_BLOCK, BYTE_FLOATS, DTYPE(FLOAT32), 0, WIDE_FLOATS, PRESENT},
    {ASIM_PATH_MX, OCP_FLOATS | NIBBLE_FLOATS, DTYPE(FLOAT8_E8M0FNU), DTYPE(FLOAT32), WIDE_FLOATS, PRESENT},
};

static bool is_in_table(const asim_quant_matmul_config *config)
{
    for (const path_row *row = path_rows; row < path_rows + sizeof path_rows / sizeof *path_rows; row++)
        if (row->path == config->path && is_among(config->x1_dtype, row->operands) &&
            is_among(config->scale_dtype, row->scales) && is_among(config->target, row->targets) &&
            (!config->has_bias || is_among(config->bias_dtype, row->biases)) &&
            (row->pertoken_scale & (config->has_pertoken_scale ? PRESENT : ABSENT)))
            return true;
    return false;
}

static bool has_two_orders(const asim_profile *profile, const asim_quant_matmul_config *config)
{
    return is_a2(profile) && config->x1_dtype == ASIM_INT8 && config->has_pertoken_scale;
}

asim_status asim_check_quant_matmul(const asim_profile *profile, const asim_quant_matmul_config *config)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    int32_t path = config->path, x1 = config->x1_dtype, x2 = config->x2_dtype;
    if (!is_flag(config->transpose_x1) || !is_flag(config->transpose_x2) || !is_flag(config->has_bias) ||
        !is_flag(config->has_pertoken_scale) || !is_flag(config->per_channel) || !is_flag(config->per_token) ||
        !in_range(path, ASIM_PATH_RAW, ASIM_PATH_MX))
        return ASIM_BAD_MODE;
    bool are_paired = path == ASIM_PATH_MX ? are_mx_operands(x1, x2) : are_mmad_operands(x1, x2);
    if (!are_paired || !is_in_table(config) || (is_a2(profile) && !has_integer_operands(config))) return ASIM_BAD_DTYPE;

    bool has_one_word = path == ASIM_PATH_CUT || path == ASIM_PATH_MERGED;
    if (has_one_word && (is_a2(profile) || config->per_channel || config->per_token)) return ASIM_BAD_MODE;
    if (!in_range(config->scale_order, 0, has_two_orders(profile, config))) return ASIM_BAD_MODE;
    bool has_groups = config->group_m == 1 || config->group_m == SCALED_BLOCK;
    return (path == ASIM_PATH_BLOCK ? has_groups : config->group_m == 0) ? ASIM_OK : ASIM_BAD_SIZE;
}

static int32_t path_of(const asim_profile *profile, const asim_quant_matmul_config *config)
{
    if (config->scale_dtype == ASIM_FLOAT8_E8M0FNU) return ASIM_PATH_MX;
    if (config->group_m) return ASIM_PATH_BLOCK;
    if (config->target == ASIM_INT32) return ASIM_PATH_RAW;
    if (config->scale_dtype == ASIM_INT64) return ASIM_PATH_PACKED;
    if (is_a2(profile) || config->per_channel || config->per_token) return ASIM_PATH_VECTOR;
    if (!has_integer_operands(config)) return config->has_bias ? ASIM_PATH_VECTOR : ASIM_PATH_MERGED;
    bool has_late_bias = config->has_bias && config->bias_dtype != ASIM_INT32;
    return config->has_pertoken_scale || has_late_bias ? ASIM_PATH_VECTOR : ASIM_PATH_CUT;
}

/* The rule is assumed, since the vendor's tiling code is only partly public. */
static bool scales_go_first(const asim_profile *profile, int64_t batch, int64_t m, int64_t k, int64_t n)
{
    bool is_sent_to_basic_kernel = batch == 1 && m <= 16 && in_range(k, 13000, 18944) && n >= 1500;
    bool by_rule = m <= 256 && !is_sent_to_basic_kernel;
    return by_rule == (profile->later.token_scale_order == ASIM_TOKEN_SCALE_ORDER_BY_RULE);
}

asim_status asim_quant_matmul_route(const asim_profile *profile, const asim_quant_matmul_config *config, int64_t batch,
                                    int64_t m, int64_t k, int64_t n, int32_t *path, int32_t *scale_order)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config || !path || !scale_order) return ASIM_NULL_POINTER;
    if (batch < 1 || m < 1 || k < 1 || n < 1) return ASIM_BAD_SIZE;
    asim_quant_matmul_config routed = *config;
    routed.path = path_of(profile, config);
    /* A lone column or row has one scale, whichever way it is declared, and the path depends on that. */
    if ((config->per_channel && n == 1) || (config->per_token && m == 1)) return ASIM_BAD_SIZE;
    routed.scale_order = has_two_orders(profile, config) && scales_go_first(profile, batch, m, k, n);
    RETURN_IF_FAILED(asim_check_quant_matmul(profile, &routed));
    *path = routed.path;
    *scale_order = routed.scale_order;
    return ASIM_OK;
}
