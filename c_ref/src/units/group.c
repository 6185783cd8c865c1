#include "group.h"

asim_group asim_group_at(const asim_tiling *tiling, int64_t index)
{
    int64_t down = ceil_divide(tiling->m, tiling->rows), across = ceil_divide(tiling->n, tiling->cols);
    int64_t matrix = index / across / down, i = index / across % down * tiling->rows, j = index % across * tiling->cols;
    asim_group group = {(matrix * tiling->m + i) * tiling->n + j, min_of(tiling->rows, tiling->m - i),
                        min_of(tiling->cols, tiling->n - j), tiling->n};
    return group;
}

/* Codes without their sign are in the order of their magnitudes. */
uint64_t asim_largest_magnitude(const asim_format *format, asim_group group, const void *x)
{
    uint64_t largest = 0;
    FOR_EACH_MEMBER(at, group) {
        uint64_t magnitude = load_code(x, at, bytes_of(format)) & magnitude_mask_of(format);
        if (magnitude > largest) largest = magnitude;
    }
    return largest;
}

asim_spread asim_spread_over(int32_t rank, const int64_t *shape, uint64_t axes)
{
    asim_spread spread = {rank, shape, axes, 1, 1};
    for (int axis = 0; axis < rank; axis++) {
        spread.elements = size_product(spread.elements, shape[axis]);
        if (axes >> axis & 1) spread.parameters = size_product(spread.parameters, shape[axis]);
    }
    return spread;
}

int64_t asim_parameter_index(const asim_spread *spread, int64_t element)
{
    int64_t index = 0, stride = 1;
    for (int axis = spread->rank - 1; stride < spread->parameters; axis--) {
        if (spread->axes >> axis & 1) {
            index += element % spread->shape[axis] * stride;
            stride *= spread->shape[axis];
        }
        element /= spread->shape[axis];
    }
    return index;
}
