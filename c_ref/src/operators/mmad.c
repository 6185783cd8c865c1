/* Mmad on plain matrices. */
#include "../kernels/choice.h"
#include "matrix_product.h"

static asim_status check_config(const asim_mmad_config *config)
{
    if (!config) return ASIM_NULL_POINTER;
    if (!are_mmad_operands(config->a_dtype, config->b_dtype)) return ASIM_BAD_DTYPE;
    bool rounds = config->a_dtype == ASIM_FLOAT32 && (config->hf32 == ASIM_RINT || config->hf32 == ASIM_ROUND);
    return (rounds || config->hf32 == 0) && is_flag(config->full_bias) ? ASIM_OK : ASIM_BAD_MODE;
}

asim_status asim_mmad_with(int32_t kernel, const asim_profile *profile, const asim_mmad_config *config, int64_t m,
                           int64_t k, int64_t n, int64_t first, int64_t count, const void *a, const void *b,
                           const void *bias, void *c)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    RETURN_IF_FAILED(asim_check_profile(profile));
    RETURN_IF_FAILED(check_config(config));
    asim_adder adder = asim_adder_for(profile, config->a_dtype, config->b_dtype, config->hf32);
    asim_matrices job = {a, b, c, k, k, n, n, bytes_of(adder.a_format), false, NULL};
    RETURN_IF_FAILED(check_buffer(a, size_product(m, k), job.bytes));
    RETURN_IF_FAILED(check_buffer(b, size_product(k, n), job.bytes));
    RETURN_IF_FAILED(check_buffer(c, size_product(m, n), 4));
    if (!in_range(first, 0, n) || !in_range(count, 0, n - first)) return ASIM_BAD_SIZE;
    if (m == 0 || count == 0) return ASIM_OK;

    asim_region region = {0, m, first, count};
    return asim_multiply_matrices(kernel, &adder, &job, region, bias, config->full_bias ? n : 0);
}

asim_status asim_dot_with(const asim_profile *profile, const asim_mmad_config *config, int64_t k, const void *a,
                          const void *b, uint32_t bias, uint32_t *c)
{
    return asim_mmad_with(ASIM_KERNEL_PORTABLE, profile, config, 1, k, 1, 0, 1, a, b, &bias, c);
}

asim_status asim_mmad_columns_on(int32_t kernel, const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t m,
                                 int64_t k, int64_t n, int64_t first, int64_t count, const void *a, const void *b,
                                 const void *bias, void *c)
{
    asim_profile profile;
    asim_mmad_config config = {a_dtype, b_dtype, 0, 0};
    return asim_mmad_with(kernel, profile_of(chip, &profile), &config, m, k, n, first, count, a, b, bias, c);
}

asim_status asim_mmad_on(int32_t kernel, const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t m, int64_t k,
                         int64_t n, const void *a, const void *b, const void *bias, void *c)
{
    return asim_mmad_columns_on(kernel, chip, a_dtype, b_dtype, m, k, n, 0, n, a, b, bias, c);
}

asim_status asim_mmad(const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t m, int64_t k, int64_t n,
                      const void *a, const void *b, const void *bias, void *c)
{
    return asim_mmad_on(ASIM_KERNEL_PORTABLE, chip, a_dtype, b_dtype, m, k, n, a, b, bias, c);
}

asim_status asim_dot(const asim_chip *chip, int32_t a_dtype, int32_t b_dtype, int64_t k, const void *a, const void *b,
                     uint32_t bias, uint32_t *c)
{
    return asim_mmad(chip, a_dtype, b_dtype, 1, k, 1, a, b, &bias, c);
}
