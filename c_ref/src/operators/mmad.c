/* Mmad on plain matrices. */
#include <stdlib.h>

#include "../arguments.h"
#include "../units/cube.h"
#include "../kernels/choice.h"
#include "../kernels/fast_mmad.h"

static void fetch_row(const void *context, int64_t row, int64_t first, int count, uint32_t *codes)
{
    const asim_matrices *job = (const asim_matrices *)context;
    for (int i = 0; i < count; i++) codes[i] = (uint32_t)load_code(job->a, row * job->k + first + i, job->bytes);
}

static void fetch_column(const void *context, int64_t column, int64_t first, int count, uint32_t *codes)
{
    const asim_matrices *job = (const asim_matrices *)context;
    for (int i = 0; i < count; i++) codes[i] = (uint32_t)load_code(job->b, (first + i) * job->n + column, job->bytes);
}

static void store_element(const void *context, int64_t row, int64_t column, uint32_t acc)
{
    const asim_matrices *job = (const asim_matrices *)context;
    store_code(job->c, row * job->n + column, 4, acc);
}

static bool are_operands(int32_t a, int32_t b)
{
    if (is_among(a, OCP_FLOATS)) return is_among(b, OCP_FLOATS);
    return a == b && is_among(a, DTYPE(INT4) | DTYPE(INT8) | DTYPE(HIFLOAT8) | WIDE_FLOATS);
}

static asim_status check_config(const asim_mmad_config *config)
{
    if (!config) return ASIM_NULL_POINTER;
    if (!are_operands(config->a_dtype, config->b_dtype)) return ASIM_BAD_DTYPE;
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
    asim_matrices job = {a, b, c, k, n, bytes_of(adder.a_format)};
    RETURN_IF_FAILED(check_buffer(a, size_product(m, k), job.bytes));
    RETURN_IF_FAILED(check_buffer(b, size_product(k, n), job.bytes));
    RETURN_IF_FAILED(check_buffer(c, size_product(m, n), 4));
    if (!in_range(first, 0, n) || !in_range(count, 0, n - first)) return ASIM_BAD_SIZE;
    if (m == 0 || count == 0) return ASIM_OK;

    asim_cube *cube = asim_new_cube(&adder);
    if (!cube) return ASIM_OUT_OF_MEMORY;
    asim_product product = {&job, fetch_row, fetch_column, store_element, bias, config->full_bias ? n : 0,
                            0, m, first, first + count, k};
    asim_status status = ASIM_OK;
    asim_method method;
    if (asim_plan_fast_mmad(kernel, &adder, &product, &method))
        status = asim_run_fast_mmad(&method, &job, cube, &product);
    else
        asim_run_cube(cube, &product);
    free(cube);
    return status;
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
