/* The lengths of the layer operators' scales, which the DPI-C glue needs too. -1 is for sizes that make no sense. */
#ifndef ASIM_LAYER_SIZES_H
#define ASIM_LAYER_SIZES_H

#include "../arguments.h"
#include "../units/scale_rule.h"

static inline int64_t quant_groups(const asim_dynamic_quant_config *config, int64_t batch, int64_t m, int64_t n)
{
    if (config->quant_mode == ASIM_QUANT_MODE_PERTENSOR) return 1;
    return size_product(batch, config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL ? n : m);
}

/* Of this many rows or columns, each of k elements. */
static inline int64_t mx_scale_count(int64_t lines, int64_t k)
{
    return size_product(lines, size_product(parts(k, MX_PAIR), 2));
}

/* What one scale of the block path covers, along k and along n. */
enum { SCALED_BLOCK = 128 };

static inline int32_t x1_scale_dtype(const asim_quant_matmul_config *config)
{
    return config->path == ASIM_PATH_MX ? ASIM_FLOAT8_E8M0FNU : ASIM_FLOAT32;
}

static inline int64_t x1_scale_count(const asim_quant_matmul_config *config, int64_t m, int64_t k)
{
    if (config->path == ASIM_PATH_MX) return mx_scale_count(m, k);
    if (config->path == ASIM_PATH_BLOCK) return size_product(parts(m, config->group_m), parts(k, SCALED_BLOCK));
    return config->per_token ? m : 1;
}

static inline int64_t x2_scale_count(const asim_quant_matmul_config *config, int64_t k, int64_t n)
{
    if (config->path == ASIM_PATH_MX) return mx_scale_count(n, k);
    if (config->path == ASIM_PATH_BLOCK) return size_product(parts(k, SCALED_BLOCK), parts(n, SCALED_BLOCK));
    return config->per_channel ? n : 1;
}

#endif
