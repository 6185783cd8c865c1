#include "matrix_product.h"

#include <stdlib.h>

static void fetch_row(const void *context, int64_t row, int64_t first, int count, uint32_t *codes)
{
    const asim_matrices *job = (const asim_matrices *)context;
    for (int i = 0; i < count; i++) codes[i] = (uint32_t)load_code(job->a, row * job->a_pitch + first + i, job->bytes);
}

static void fetch_column(const void *context, int64_t column, int64_t first, int count, uint32_t *codes)
{
    const asim_matrices *job = (const asim_matrices *)context;
    for (int i = 0; i < count; i++) codes[i] = (uint32_t)load_code(b_at(job, first + i, column), 0, job->bytes);
}

static void store_element(const void *context, int64_t row, int64_t column, uint32_t acc)
{
    const asim_matrices *job = (const asim_matrices *)context;
    store_code(job->c, row * job->c_pitch + column, 4, acc);
}

asim_status asim_multiply_matrices(int32_t kernel, const asim_adder *adder, const asim_matrices *matrices,
                                   asim_region region, const void *bias, int64_t bias_pitch)
{
    asim_cube *cube = asim_new_cube(adder);
    if (!cube) return ASIM_OUT_OF_MEMORY;
    asim_product product = {matrices, fetch_row, fetch_column, store_element, bias, bias_pitch, region.row,
                            region.row + region.rows, region.column, region.column + region.columns, matrices->k};
    asim_status status = ASIM_OK;
    asim_method method;
    if (asim_plan_fast_mmad(kernel, adder, &product, &method))
        status = asim_run_fast_mmad(&method, matrices, cube, &product);
    else
        asim_run_cube(cube, &product);
    free(cube);
    return status;
}
