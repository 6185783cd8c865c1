/* MmadMx. */
#include "tiled_product.h"

static asim_status store_sums(const void *context, const asim_tile *tile)
{
    void *c = *(void *const *)context;
    asim_region at = tile->region;
    RETURN_IF_FAILED(asim_sum_tile(tile));
    for (int64_t i = 0; i < at.rows; i++)
        memcpy(output_at(c, (at.row + i) * tile->product->b.lines + at.column, 4), tile->sums + i * at.columns,
               (size_t)at.columns * 4);
    return ASIM_OK;
}

asim_status asim_mmad_mx(int32_t kernel, const asim_profile *profile, const asim_mmad_mx_config *config, int64_t m,
                         int64_t k, int64_t n, int64_t first, int64_t count, const void *a, int64_t a_pitch,
                         const void *b, int64_t b_pitch, const void *a_scale, const void *b_scale, const void *bias,
                         void *c)
{
    RETURN_IF_FAILED(asim_check_profile(profile));
    if (!config) return ASIM_NULL_POINTER;
    if (is_a2(profile) || !are_mx_operands(config->a_dtype, config->b_dtype)) return ASIM_BAD_DTYPE;
    if (!is_flag(config->transpose_a) || !is_flag(config->transpose_b) || !is_flag(config->may_split))
        return ASIM_BAD_MODE;
    asim_tiled_product product = {kernel, asim_mx_adder_for(profile, config->a_dtype, config->b_dtype),
                                  {a, a_scale, m, a_pitch, config->transpose_a == 0},
                                  {b, b_scale, n, b_pitch, config->transpose_b == 1}, k, bias, config->may_split == 1};
    RETURN_IF_FAILED(asim_check_tiled_product(&product, first, count));
    RETURN_IF_FAILED(check_buffer(c, size_product(m, n), 4));
    if (k > 0) return asim_for_each_tile(&product, first, count, store_sums, &c);

    /* The instruction does not run, so even a NaN bias keeps its bits. */
    for (int64_t i = 0; count && i < m; i++)
        for (int64_t j = first; j < first + count; j++) store_code(c, i * n + j, 4, optional_code(bias, j, 4));
    return ASIM_OK;
}

asim_status asim_dot_mx(const asim_profile *profile, const asim_mmad_mx_config *config, int64_t k, const void *a,
                        const void *b, const void *a_scale, const void *b_scale, uint32_t bias, uint32_t *c)
{
    return asim_mmad_mx(ASIM_KERNEL_PORTABLE, profile, config, 1, k, 1, 0, 1, a, 0, b, 0, a_scale, b_scale, &bias, c);
}
